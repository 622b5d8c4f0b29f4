secretEnv:
    DATABASE_PASSWORD: ENC[AES256_GCM,data:grdztHtiQcMpK9YG20lsPx5NzKa4,iv:6ltRw2X+D+Ji8fFnabIgKOhMgzDdSiwHXUh1SwDGtw8=,tag:QXQJgL/y1u+s1GTc0cZuvQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSByMjJmeFpMems5N3pGSElH
            V0d2TllPVWZvZ0twVWRZTzJIQVVVbWVuNURrCmVOQnp2cXAyaDZndFV1TGFaamFV
            djQvUjdvSGRHeG5iOWdrRkErcWRLc1EKLS0tIFZMUmhSUVZSZGhFL1c2Y1FuMTl4
            eGJocGo2YWZEQmxrcmhnbFhaMTFkV0kKdWG45m6bDg58sY4rbBQ6pUybGlxQlsnl
            F42/PLW0vlf/tQFgotPzw1gG+R3+bvs9+6zB3FYo19InPfeDUNsHDA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age17sdc95gwpjjgsyzs77s7u29n9nrgl54xw3yjxvl3adu22w6g2yyqw4k2yl
    lastmodified: "2027-01-02T18:25:48Z"
    mac: ENC[AES256_GCM,data:TBx5z29i84dQa7SPUEP4tM0xxjpsxLy4Are4p8G29odb3Zxe7/9+KJDFUXgVeFUrFQ1N1jk9849k691WjPwAhxpZD+6Mimv3DR+FjsS6gbeUxk7d0IWjEoGlNzv79fiXiR7Ttk4DWF7OYyymyLvwzPLPMY0AT4QugqKaOxtYOoc=,iv:Yt5LPrA4kKV18QbYyOLcfz5LKv+2WaDMDwts2iSZaCA=,tag:kA4PNn3aDZ06Hd8NuDoOqw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
