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
  [shellcheck]=shellcheck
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
[[ -n ${KUBEBUILDER_ASSETS:-} ]] || command -v micromamba >/dev/null ||
  fail "Install micromamba, or set KUBEBUILDER_ASSETS to a folder with etcd and kube-apiserver."

missing=()
for tool in "${!debian_packages[@]}"; do
  command -v "$tool" >/dev/null || missing+=("${debian_packages[$tool]}")
done
if ((${#missing[@]} > 0)); then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

cargo fmt --version || rustup component add rustfmt
cargo clippy --version || rustup component add clippy
