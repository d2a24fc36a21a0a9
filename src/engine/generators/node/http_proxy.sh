#!/bin/bash
# Adds this machine's addresses to those that its kubelet reaches without the proxy.
set -euo pipefail

addresses=$(ip -o address show scope global | awk '{ sub("/.*", "", $4); printf "%s,", $4 }')
sed -Ei "s/^Environment=\"(NO_PROXY|no_proxy)=/&$addresses/" \
  "${TOPOPATCH_ROOT:-}/etc/systemd/system/kubelet.service.d/http-proxy.conf"
