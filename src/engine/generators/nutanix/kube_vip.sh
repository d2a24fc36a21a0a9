#!/bin/bash
# Lets kube-vip reach the local API server while kubeadm brings it up.
set -euo pipefail

root="${TOPOPATCH_ROOT:-}"

# Points the Pod's hostPath, and not its mountPath, from one kubeconfig to another. Only the node
# that runs kubeadm init has super-admin.conf. The kubelet would read a temporary file beside the
# manifest as a second Pod, so the new text is written from memory.
swap_kubeconfig() {
  local manifest="$root/etc/kubernetes/manifests/kube-vip.yaml" text
  [[ -f "$root/run/kubeadm/kubeadm.yaml" ]] || return 0
  text=$(sed -E "s#(\\bpath[\"']?: *[\"']?/etc/kubernetes/)$1\\.conf#\\1$2.conf#" "$manifest")
  printf '%s\n' "$text" >"$manifest"
}

# A Pod's host aliases apply only once the cloud provider has given the node its addresses.
alias_api_server() {
  local hosts="$root/etc/hosts"
  if ! grep -Eqs '^127\.0\.0\.1[^#]*[[:space:]]kubernetes([[:space:]]|$)' "$hosts"; then
    printf '\n127.0.0.1 kubernetes\n' >>"$hosts"
  fi
}

case "${1:-}" in
  before-kubeadm)
    alias_api_server
    swap_kubeconfig admin super-admin
    ;;
  after-kubeadm)
    swap_kubeconfig super-admin admin
    ;;
  *)
    echo "usage: $0 before-kubeadm|after-kubeadm" >&2
    exit 2
    ;;
esac
