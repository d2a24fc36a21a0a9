version: v1.34.2
region: eu-north-1
workers: 1
instanceType: m7i.xlarge
