apiVersion: v1
kind: Secret
metadata:
    name: registry
stringData:
    username: ENC[AES256_GCM,data:TTzapw==,iv:7YvlzDj50abl4NJci7M7K6q69nv2TquvnPWGpmeO680=,tag:5WBcP2ufKvl31pHJyejNFw==,type:str]
    password: ENC[AES256_GCM,data:VIGhh7GsOA==,iv:pR7NTJq6DAGrDsRg2kEXxXE5eTJenYfT/SlEV5ncq6o=,tag:voSCnaO7cTj1bnYDRGz7jg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBWRGhaQ3E2Rlhuam1CeFRw
            amZRTzJWbmJ2WjRwM2hNNm41WUdGdXhlL200ClVPNlgwOE50eG8yK0NwK1hQQzE1
            ZXVCb1RFV2lOc2t2bzNPSVVUaHg0VG8KLS0tIE5XMFUza3h2a3pTNzhOd2hObUZB
            YTRxSzNmL0xCMC9QT1FON3FpZHpOTzQKpgOUZPpVJHCYB5oM3x7tmt0xmHGepAPV
            crx6IJIqsjrrM6aFpSBctlUeABuMkUjRtYwBLiJJRoTIWUTI1ZIv1w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1th0xy7wqpshpz9720xkzw5a88035rre7jylk32eph4ph5krm2yrsz3r85e
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T23:48:58Z"
    mac: ENC[AES256_GCM,data:+E6oq3yXCNCKT0OHKesv91V1uO4aPLJ0GUGqPiU7Xm+llXLm+6GNk9eV6Hz8pGNQAY/8EuKkKY6O/z84ouD6j4EFNQu0HcfVqPgCMzgY+0LIXoNHk93MIOpHjmSg+IllxbgFlOAURybmONgpGYo9gQdfJN8HRJNG4F+ffXU//Xs=,iv:OK/v1o6ujGteoQRF76vK3G3citQsCVPRF7Ok7Zr74i8=,tag:805nnyg0LAnRn94VtpEPLA==,type:str]
    version: 3.13.1
