#!/bin/bash
# Stands in for `etcdadm init`: starts the image's etcd as the only member, under the CA in the user data.
set -euo pipefail

[[ $1 == init ]] || {
  echo "The stand-in for etcdadm cannot $1." >&2
  exit 1
}
read -r address _ < <(hostname --all-ip-addresses)
cd /etc/etcd/pki
openssl req -x509 -CA ca.crt -CAkey ca.key -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
  -subj "/CN=$HOSTNAME" -addext "subjectAltName=IP:$address" -addext basicConstraints=CA:FALSE \
  -keyout server.key -out server.crt
systemd-run --unit etcd --same-dir etcd --name "$HOSTNAME" --data-dir /var/lib/etcd \
  --{listen,advertise}-client-urls="https://$address:2379" \
  --client-cert-auth --trusted-ca-file ca.crt --cert-file server.crt --key-file server.key
