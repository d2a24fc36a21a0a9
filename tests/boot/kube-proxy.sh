#!/bin/sh
# Starts the real kube-proxy without its limits on connection tracking, which belong to the host.
set -eu
sed -E 's/^( *(maxPerCore|min)): null/\1: 0/' /var/lib/kube-proxy/config.conf >/var/lib/kube-proxy.conf
exec /usr/bin/kube-proxy "$@" --config=/var/lib/kube-proxy.conf
