#!/bin/bash
# Copies the kubelet's credential providers out of an image, unless the node has them.
# Arguments: IMAGE FOLDER BINARY[,BINARY...] [REGISTRY...], with the registries whose logins to try.
set -euo pipefail

root="${TOPOPATCH_ROOT:-}"
image=$1
folder=$root$2
IFS=, read -ra binaries <<<"$3"
shift 3
export CONTAINERD_NAMESPACE=k8s.io

fail() {
  echo "topopatch: $1, so this node will not join" >&2
  exit 1
}

# ctr 1.x downloads by itself, so it needs the proxy that containerd runs with.
use_proxy() {
  local pid variable
  pid=$(systemctl show --property MainPID containerd)
  while IFS= read -rd '' variable; do
    [[ ${variable^^} =~ ^(HTTPS?|NO)_PROXY= ]] || continue
    export "${variable?}"
  done <"/proc/${pid#*=}/environ"
}

# Prints USER:PASSWORD. A node may have no JSON parser, but printf reads the same escapes.
login() {
  local json key pattern parts=()
  json=$(<"$root/etc/kubernetes/static-image-credentials.json")
  [[ $json == *"\"$1\""* ]] || return 1
  for key in username password; do
    pattern="\"$key\"[[:space:]]*:[[:space:]]*"'"((\\.|[^"\\])*)"'
    [[ ${json#*"\"$1\""} =~ $pattern ]] || return 1
    parts+=("${BASH_REMATCH[1]//\\\"/\\x22}")
  done
  printf '%b:%b' "${parts[@]}"
}

pull() {
  timeout 300 ctr images pull --hosts-dir "$root/etc/containerd/certs.d" "$@" "$image" >/dev/null
}

pull_with_any_login() {
  local registry user
  for registry; do
    # A Secret that CAREN made has its logins by host.
    user=$(login "$registry" || login "${registry%%/*}") ||
      fail "the registry logins have none for $registry"
    pull --user "$user" && return
  done
  pull
}

missing=()
for binary in "${binaries[@]}"; do
  [[ -x $folder/$binary ]] || missing+=("$binary")
done
[[ -n ${missing[*]:-} ]] || exit 0

# The EKS images start containerd later.
systemctl start containerd || fail "containerd does not start"
images=$(ctr images ls --quiet) || fail "containerd does not answer"
if ! grep -Fxq "$image" <<<"$images"; then
  use_proxy
  for pause in 5 20 ""; do
    pull_with_any_login "$@" && break
    [[ -n $pause ]] || fail "cannot pull $image"
    sleep "$pause"
  done
fi

mkdir -p "$folder" "$root/run"
mounted=$(mktemp -d "$root/run/topopatch.XXXXXX")
trap 'ctr images unmount --rm "$mounted" >/dev/null; rmdir "$mounted"' EXIT
ctr images mount "$image" "$mounted" >/dev/null || fail "cannot mount $image"
for binary in "${missing[@]}"; do
  install -m 0755 "$mounted/opt/image-credential-provider/bin/$binary" "$folder/.new" ||
    fail "$image has no $binary"
  mv "$folder/.new" "$folder/$binary"
done
