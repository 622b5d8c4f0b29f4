namespace: shop-staging
promoteFrom: dev
