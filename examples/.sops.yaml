creation_rules:
  # The public half of demo-age-key.txt. In earnest, give each environment a key of its own.
  - path_regex: secrets\.yaml$
    age: age17sdc95gwpjjgsyzs77s7u29n9nrgl54xw3yjxvl3adu22w6g2yyqw4k2yl
