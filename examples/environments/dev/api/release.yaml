chart:
  path: /charts/app
