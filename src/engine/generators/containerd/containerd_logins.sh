#!/bin/bash
# Gives containerd logins that it sends to one host each. It offers the kubelet's to every host.
#   hosts HOST=REGISTRY...          writes a fragment that has each registry's login for its host
#   mirror REGISTRY [PROVIDER...]   puts the mirror's login, or the provider's, into each hosts.toml
set -euo pipefail
shopt -s nullglob
umask 077

root="${TOPOPATCH_ROOT:-}"

fail() {
  echo "topopatch: $1, so containerd cannot log in" >&2
  exit 1
}

# Prints the first login after the key $2 of the JSON $1, in base64. A node may have no JSON parser,
# but printf reads the same escapes.
login() {
  local key pattern parts=()
  [[ $1 == *"\"$2\""* ]] || return 1
  for key in username password; do
    pattern="\"$key\"[[:space:]]*:[[:space:]]*"'"((\\.|[^"\\])*)"'
    [[ ${1#*"\"$2\""} =~ $pattern ]] || return 1
    parts+=("${BASH_REMATCH[1]//\\\"/\\x22}")
  done
  printf '%b:%b' "${parts[@]}" | base64 -w0
}

from_secret() {
  login "$(<"$root/etc/kubernetes/static-image-credentials.json")" "$1"
}

from_provider() {
  local request='"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderRequest"'
  login "$("${@:2}" <<<"{ $request, \"image\": \"$1/pause\" }")" auth
}

hosts() {
  local entry auth plugin
  # The fragment is merged into files that anyone could read.
  chmod go-rwx "$root/etc/containerd"
  mkdir -p "$root/etc/topopatch/containerd/patches"
  for entry; do
    auth=$(from_secret "${entry#*=}") || fail "there is no login for ${entry#*=}"
    for plugin in grpc.v1.cri cri.v1.images; do
      printf '[plugins."io.containerd.%s".registry.configs."%s".auth]\nauth = "%s"\n' "$plugin" "${entry%%=*}" "$auth"
    done
  done >"$root/etc/topopatch/containerd/patches/registry-logins.toml"
}

mirror() {
  local auth file line mark="# The mirror's login"
  auth=$(if (($# > 1)); then from_provider "$@"; else from_secret "$1"; fi) || fail "there is no login for $1"
  for file in "$root"/etc/containerd/certs.d/*/hosts.toml; do
    grep -qF "$mark" "$file" || continue
    while IFS= read -r line; do
      [[ $line != *"$mark" ]] || line="authorization = \"Basic $auth\" $mark"
      printf '%s\n' "$line"
    done <"$file" >"$file.new"
    mv "$file.new" "$file"
  done
}

case ${1:-} in
  hosts) hosts "${@:2}" ;;
  mirror) mirror "${@:2}" ;;
  *) fail "$0 takes hosts or mirror" ;;
esac
