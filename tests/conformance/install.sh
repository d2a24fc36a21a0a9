# shellcheck shell=bash
# Sourced by what needs a real API server: the conformance suite and the benchmark.

readonly etcd_version=3.4.16
readonly kubernetes_version=1.34.3
# Outside the checkout, so that every clone and worktree shares it.
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/topopatch

# Installs conda-forge's packages into a folder.
conda_install() {
  local prefix=$1
  shift
  [[ -e $prefix/.complete ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or set the variables that docs/testing.md lists." >&2
    exit 1
  fi
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  touch "$prefix/.complete"
}

install_api_server() {
  KUBEBUILDER_ASSETS=$cache/etcd-$etcd_version-kubernetes-server-$kubernetes_version/bin
  conda_install "${KUBEBUILDER_ASSETS%/bin}" "etcd=$etcd_version" "kubernetes-server=$kubernetes_version"
}

install_kustomize() {
  local -r version=5.8.1
  KUSTOMIZE=$cache/kustomize-$version/bin/kustomize
  conda_install "${KUSTOMIZE%/bin/kustomize}" "kustomize=$version"
}
