#!/bin/bash
# Puts a kube-proxy mode into the configuration of kubeadm init, where Cluster API has no field
# for it. A joining node takes the mode from the cluster, so nothing is written there.
set -euo pipefail

root="${TOPOPATCH_ROOT:-}"
mode="${1:?usage: $0 MODE}"

# Matches the line that gives a document its kind.
kind() {
  printf '%s' "^kind: *[\"']?$1[\"']? *(#.*)?\$"
}

# Rewrites the mode of each KubeProxyConfiguration, and fails if there is none that it can edit.
with_mode() {
  awk -v kind="$(kind KubeProxyConfiguration)" -v key="^[\"']?mode[\"']? *:" -v mode="$mode" '
    function flush(  i) {
      for (i = 1; i <= count; i++) {
        if (!is_proxy || lines[i] !~ key) print lines[i]
        if (lines[i] ~ kind) print "mode: " mode
      }
      count = is_proxy = 0
    }
    /^---/ { flush() }
    $0 ~ kind { is_proxy = found = 1 }
    { lines[++count] = $0 }
    END { flush(); exit !found }
  '
}

# The first is where cloud-init writes it, the second where Ignition does.
for config in "$root/run/kubeadm/kubeadm.yaml" "$root/etc/kubeadm.yml"; do
  grep -Eqs "$(kind InitConfiguration)" "$config" || continue
  text=$(<"$config")
  if ! grep -Eq '^[^#]*kind.*KubeProxyConfiguration' "$config"; then
    text+=$'\n---\n'$(sed '1{/^---/d;}' "$root/etc/kubernetes/kubeproxy-config.yaml")
  fi
  if ! text=$(with_mode <<<"$text"); then
    echo "$0: the KubeProxyConfiguration for $config must be YAML in block style" >&2
    exit 1
  fi
  printf '%s\n' "$text" >"$config"
done
