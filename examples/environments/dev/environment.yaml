namespace: shop-dev
# Developers may experiment here: their edits are reported and left.
drift:
  mode: report
