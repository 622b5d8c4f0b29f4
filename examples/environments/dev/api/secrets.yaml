secretEnv:
    DATABASE_PASSWORD: ENC[AES256_GCM,data:Q7uOGhm/LjA7VQLPpwDFnCNVq2s=,iv:MWBAVR9stmULBgrPl1Iq53kKRr6Y3F2/Ri/Cig6bhVo=,tag:9py/8NjGYBZtUwNFzL8oLQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB4OUVFSHB6TmlqekJTeGZI
            dWs0R3Myd25IZGlkcVVLcWs2aUtpZGt2TG1vCnhFNEFFVjZveU4zUlMxeHcyL2ll
            Rk9hcWlTZEpEN2haQnJRTlo4T2J5RlEKLS0tIEF6aHRwN1pZcW1JbFVTRDlSOTht
            cDVGSXJ4ekdYMk91NDhWN01XN1VsVkEK/VagUNtJENvUSpRTTdUNLDvaCByhd7mG
            ufL+x70l81H1dlRlJp5tPVcUZmX0uQMxomqJh5c3P2W/bYeGc3L+bA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age17sdc95gwpjjgsyzs77s7u29n9nrgl54xw3yjxvl3adu22w6g2yyqw4k2yl
    lastmodified: "2027-01-02T18:25:48Z"
    mac: ENC[AES256_GCM,data:1MT6XsXJRFT7ZEZnO9HXmby+txJj/fEdnx1g/YLhwLxlYg35HtWObPgDAZ2mGckxVFyIOqfZnHqvMbu6VMgTfT6QoTllyb7/aPrCMBXqsgeW1ajW/UOak+kVOSXvnNa7M6MbbEScQce0lbOTrXAJssEPJZoA2PLffeYMlkVEOCE=,iv:AxxBl3YXiyKNPuKRUBBE0IdIY5dKTG2rZ9hyADYcrCY=,tag:NXUh33KRU3w7uQk2fHcp3w==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
