#!/bin/bash
# Adds the Cluster's CAs to the system's trust store.
set -euo pipefail

root="${TOPOPATCH_ROOT:-}"
cas=("$root"/etc/topopatch/trusted-cas/*.crt)

if [[ -d $root/etc/pki/ca-trust/source/anchors ]]; then
  cp "${cas[@]}" "$root/etc/pki/ca-trust/source/anchors/"
  update-ca-trust extract
elif [[ -w $root/usr/local/share/ca-certificates ]]; then
  cp "${cas[@]}" "$root/usr/local/share/ca-certificates/"
  update-ca-certificates
elif grep -qsx 'ID=flatcar' "$root/etc/os-release"; then
  for ca in "${cas[@]}"; do
    cp "$ca" "$root/etc/ssl/certs/$(basename "$ca" .crt).pem"
  done
  update-ca-certificates
else
  echo "$0: this system has no trust store of a known kind" >&2
  exit 1
fi
# It reads the store only once.
systemctl try-restart containerd
