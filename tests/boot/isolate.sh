#!/usr/bin/env bash
# Runs a command in namespaces of its own, with no route out. BOOT_CGROUPS lists the cgroups for its
# nodes, which cap their memory. When the command ends, the kernel ends all that it started.
set -euo pipefail

readonly memory=12G
groups=()

remove_groups() {
  local group
  for group in "${groups[@]}"; do
    # A cgroup stays busy for a moment after its last process has ended.
    for _ in {1..50}; do
      find "$group" -depth -type d -delete 2>/dev/null && continue 2
      sleep 0.1
    done
    echo "Cannot remove the cgroup $group" >&2
  done
}
trap remove_groups EXIT

if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  # In version 2, a cgroup that has processes cannot hand controllers down, so this is at the top.
  group=/sys/fs/cgroup/topopatch-boot-$$
  mkdir "$group"
  groups+=("$group")
  sed -E 's/[a-z_]+/+&/g' "$group/cgroup.controllers" >"$group/cgroup.subtree_control"
  echo "$memory" >"$group/memory.max"
else
  while IFS=: read -r _ controllers own; do
    hierarchy=${controllers#name=}
    parent=/sys/fs/cgroup/${hierarchy:-unified}${own%/}
    [[ -d $parent ]] || continue
    group=$parent/topopatch-boot-$$
    mkdir "$group"
    groups+=("$group")
    case $controllers in
      memory) echo "$memory" >"$group/memory.limit_in_bytes" ;;
      cpuset)
        cp "$parent"/cpuset.{cpus,mems} "$group"
        echo 1 >"$group/cgroup.clone_children"
        ;;
    esac
  done </proc/self/cgroup
fi

# shellcheck disable=SC2016 # The inner shell expands it.
BOOT_CGROUPS=${groups[*]} unshare --net --mount --pid --fork --kill-child --mount-proc \
  bash -ec 'mount -t tmpfs run /run; ip link set lo up; "$@"; exit' - "$@"
