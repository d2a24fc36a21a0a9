#!/usr/bin/env bash
# Installs the tools that .ci/run needs on Debian, and fails on one that it cannot install.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Each command, and the Debian package that has it.
declare -rA debian_packages=(
  [cc]=build-essential
  [curl]=curl
  [flock]=util-linux
  [git]=git
  [ip]=iproute2
  [jq]=jq
  [mmdebstrap]=mmdebstrap
  [pgrep]=procps
  [shellcheck]=shellcheck
  [systemd-analyze]=systemd
)
# What cloud-init imports. tests/cloud-init/read.sh unpacks cloud-init itself.
readonly debian_libraries=(
  python3-{configobj,jinja2,jsonpatch,jsonschema,netifaces,oauthlib,requests,serial,yaml}
)

fail() {
  echo "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

command -v rustup >/dev/null || fail "Install Rust with rustup."
command -v go >/dev/null || fail "Install Go, at least the version in tests/conformance/go.mod."
# Fails, naming the version it wants, if this Go is too old for the module.
go -C tests/conformance list -m
command -v micromamba >/dev/null || fail "Install micromamba."

missing=()
for tool in "${!debian_packages[@]}"; do
  command -v "$tool" >/dev/null || missing+=("${debian_packages[$tool]}")
done
for library in "${debian_libraries[@]}"; do
  [[ $(dpkg-query -Wf '${db:Status-Status}' "$library" 2>/dev/null) == installed ]] || missing+=("$library")
done
if ((${#missing[@]} > 0)) || ! apt-cache show cloud-init &>/dev/null; then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

cargo fmt --version || rustup component add rustfmt
cargo clippy --version || rustup component add clippy
