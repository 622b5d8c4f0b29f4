apiVersion: v1
data:
  release: SDRzSUFBQUpib2dFLzR5VFhXdmpPQlNHLzR1dVE5Y2Ztd3pKM2NUVHVFZkVDWEZheTlheUxQcHc2dU5LdHFrY08zYnBmMS9JRExNd3NEQVhRcUNMODBydjgraUROTUtXWkVQR1VwSUZhWVF0WFNkVVNUYkVWVzFIRm1RbzN4MjJEZG1FQzRMTnBTV2JEK0o2MFY4ZDJaQ0xRRk5xOHJrZ3FoTHZQZGw4RUZ2MlFvdGVrTTB2czM4T0l2NkQ5K0NSendXNW9Da2QyZnoxOHhadnBYNHRIM1E1L1BGZXF2WmRQOVN1YmNpQ2FORUxzaUhsUksrYStjaHp3R09kT0dpb0tZTDF4Q05ZbFJPMU1xUjlrWi93V0Q4NnNObFZXelBKWU5senR2U2dibEU5MFlGSDRNRHlRY2FwVVFncmFMUXBFQnpZd3lDWjMra0lWbEFiV3dRWkp0OEE5eEh0WkxQMTlXUGE4U0NiZFFRcmFBNXQ4UXorb1c1dnlSa2MyRU5iNU5SN3RydWVuMkVGalRZRmdnTjdhSXVjZXBuTkpoV1lRU0tzb0g2OEp0R2ZJK0NJUlZCVnFra2ZCZE5HaFNjOElwMUYvRGdkbm90VlV0K3paNTZubm1ETFJrMndLaWZxQ2VZYkdXWWUxRzJRZlBzNi9selJpRHJZZFRxQ2xYNmlQaitQS09MMUlNSUVqMDA2YWZiaXdPN2VaTGoxb080ODFXUm1IOUZXNUFkUGhuUUpkWHRMb2hGbHNJd0xacHpPcVlHNlJXV3pXY2ZyaVovQmdVMG53YmdIZGZjRnJEL3crQVdQU0NlZWJ3ZlZuSEFmMFk0SHkwSFpGenlhL2d2WXZwUDJoRWVranp6Zk9obWFuck9sQnppaWluZWVlRXJ3YUJ6dXc4UElXVElvbTQweU5uV1JKNWpudnI2Y1IrUnhObksyZkZQZStncDFKOHVKWGd2bUd4VnVxeUo0d1NQU1djVHJFWEJFYVhjOVA4TUtiSXJRK1BweUhyOHpENmxSOXg0Y3luQnJsTjE1Z3EydlVMZW83TnJKbUZaRjRIQWYwVllHNjNmbHBZTzBMM2lzd1lIZGpTcStkWnlkL3V1eE9YZ0YwK2J1bE0wcUhwc3J6dzh6NEloRnNQTlY4SUpIcEZjWm5sNlZ6U3IrOUliN2lMYmloNGMvT04zOTFVOTBDWFdMT3FpTVJIL2liUGRXbnNGQlE0MEswMEhaYklhNnZlMGpPbkhXbVNKTXpRL2ZheG40dmNoUGVFUzRGYzhVa3lEeEFFY1ViRG5xL0grOG1oUGNSM1RXOGE3aFoxaUJyUWI1L2UxMWtXZno5elBqUWN3cndXNkdSM1I5eVQwSDltWjRySTNDZS9iTTJXSGllWG9xOHJSVkU2eVk3MURGdTFtRmVsRDJoSG5tT1dnT3BnaXAwYnZVbEUvcERIVW53ZkpKQnQ1cmNkNzJCVnQyM0dhempxamVSOVJ4eGowWmNxT2E1RmQvdnNsZ2FRWFRoeUwvaXZ2b2R4eFlPeDdSZFg0ZTc0eUtvREk4Z2hVTEhmS1FEanIvaWtla2xYcmEzcm1Kd0Z4NUJDdDRTNDJLYjBQSmZDT2IwKzlsM2Y4N1hlZTV2eWFmZjM4dWlHcWJDNzZTelFmcGhITmorNjdKaHR6M0M3cUtmQzZJNkRvei9XUEx2bW8xMlJEbkJQbjhkd0RvTG9VSWpnVUFBQT09
kind: Secret
metadata:
  annotations:
    kedge.dev/chart: web
    kedge.dev/chart-digest: sha256:22
    kedge.dev/chart-version: 1.0.0
    kedge.dev/commit: 9fceb02
    kedge.dev/environment: prod
    kedge.dev/format: "1"
    kedge.dev/input-digest: sha256:11
    kedge.dev/progress: '{"operation":"rollback","hooksDone":2,"applied":true,"stage":"readiness","cause":"not
      ready","hint":"wait","retry":"when-ready","restores":1,"rejected":{"commit":"1a2b3c4","inputDigest":"sha256:33","stage":"hook","cause":"it
      failed"}}'
    kedge.dev/release: web
    kedge.dev/settings: '{"timeout":60000000000,"wait":true,"hooks":true,"adopt":true,"history":10,"onFailure":"restore","drift":{"mode":"report","ignore":[{"kind":"Deployment","paths":["/spec/replicas"]}]},"dependsOn":[{"namespace":"shop","name":"db"}]}'
  labels:
    kedge.dev/owner: prod
    name: web
    owner: helm
    status: failed
    version: "3"
  name: sh.helm.release.v1.web.v3
  namespace: shop
type: helm.sh/release.v1
