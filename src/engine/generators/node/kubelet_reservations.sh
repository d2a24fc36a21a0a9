#!/bin/sh
# Sizes the kubelet's reservations for this machine, as patches in kubeadm's directory.
set -eu

root="${TOPOPATCH_ROOT:-}"
patches="$root${1:?usage: $0 PATCH_DIRECTORY}"

cpus=$(awk '/^processor/ { count++ } END { print count + 0 }' "$root/proc/cpuinfo")
memory=$(awk '/^MemTotal:/ { kib = $2 } END { printf "%d", kib / 1024 }' "$root/proc/meminfo")
if [ "$cpus" -lt 1 ] || [ "$memory" -lt 1 ]; then
  echo "$0: cannot tell this machine's CPUs and memory" >&2
  exit 1
fi

# How much of $1 lies between $2 and $3.
band() {
  echo $(($1 < $2 ? 0 : ($1 < $3 ? $1 : $3) - $2))
}

# In tenths of a millicore, rounded half up.
millicores=$(((600 + 100 * $(band "$cpus" 1 2) + 50 * $(band "$cpus" 2 4) +
  25 * $(band "$cpus" 4 "$cpus") + 5) / 10))

mebibytes=255
if [ "$memory" -ge 1024 ]; then
  mebibytes=$(($(band "$memory" 0 4096) * 25 / 100 +
    $(band "$memory" 4096 8192) * 20 / 100 +
    $(band "$memory" 8192 16384) * 10 / 100 +
    $(band "$memory" 16384 131072) * 6 / 100 +
    $(band "$memory" 131072 "$memory") * 2 / 100))
fi

mkdir -p "$patches"
# Naming one eviction signal makes the kubelet drop the rest. This name sorts before the class's.
cp "$root/etc/topopatch/eviction-defaults.json" \
  "$patches"/'kubeletconfiguration!defaults+strategic.json'
cat >"$patches/kubeletconfiguration50+strategic.json" <<PATCH
{
  "apiVersion": "kubelet.config.k8s.io/v1beta1",
  "kind": "KubeletConfiguration",
  "kubeReserved": { "cpu": "${millicores}m", "memory": "${mebibytes}Mi" },
  "evictionHard": { "memory.available": "100Mi" }
}
PATCH
