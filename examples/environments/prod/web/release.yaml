chart:
  path: /charts/app
dependsOn: [api]
