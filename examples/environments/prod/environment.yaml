namespace: shop-prod
promoteFrom: staging
# A release that doesn't turn ready goes back to its last good revision.
onFailure: restore
drift:
  schedule: "0 8 * * 1-5"
