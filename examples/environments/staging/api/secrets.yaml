secretEnv:
    DATABASE_PASSWORD: ENC[AES256_GCM,data:pHh30wUmIZUv7nt2Z3t4yNVlYX3CdMOM,iv:gROWT9WePNlzdPr+UIjRpn9ziMb6zfyE3kfvmL6Gyv4=,tag:z+NoaLHvPHosQ3yIAz0RGQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBaalhzZGZNVFpYenp6Lzhs
            U3VJdFdDVEhIekJrVXVDSDN5RVJRSFlKM1hrCjFRK0hNVEI1cnFiQ1cxU1B4SzBK
            bkI0OUVKUTNQamU4WUo4dFFmTnZYTFkKLS0tIFRPbVEyOG1vRFlYbkpVOEJQQ2tC
            YlBlY05BZ2YwL0VzTHNMaGNqNG83SHMKGv4SCmNT1oiCuqcx8Om+i4kB/FkG0EA2
            CU6d7TUnDULZ1OsgXULqnLxxf3HHbMulXIjtto0+ql+EyAojiE4+MA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age17sdc95gwpjjgsyzs77s7u29n9nrgl54xw3yjxvl3adu22w6g2yyqw4k2yl
    lastmodified: "2027-01-02T18:25:48Z"
    mac: ENC[AES256_GCM,data:Zmki92peDzJwRAWDoM3w+aIJh7pEANWfd8Do2u/2/XDVMR2Zpybwsy+lAIlNDHP8SbBe7bDH/BcaPXtR6yZlCd0wF4pDYcJ/0INXv9KkQ4uetd7Mm0TmcivxsAzHYaXfI04FxkuNIy1r1moZc5PHUbihOsZj9lGV8Y1pIFo2VvA=,iv:/hWZBaZpSS1cnrs8jiMKUAVFcTQpii/ql+ky12TSR2s=,tag:lzEvczAhar8r9I7HgMBobg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
