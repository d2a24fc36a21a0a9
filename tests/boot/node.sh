#!/usr/bin/env bash
# node.sh NAME FOLDER boots a node in the network namespace NAME. FOLDER/files is laid over its image,
# and its disk is in memory.
set -euo pipefail

readonly name=$1 folder=$2

if (($$ != 1)); then
  for group in $BOOT_CGROUPS; do
    mkdir "$group/$name"
    echo $$ >"$group/$name/cgroup.procs"
  done
  exec nsenter --net="/run/netns/$name" unshare --mount --uts --ipc --pid --cgroup --fork --kill-child "$0" "$@"
fi

# The kubelet sets or checks these. They are the host's, so a node gets plain files in their place,
# with the values of a kernel that nobody has tuned.
declare -rA kernel_settings=(
  [vm/overcommit_memory]=0 [vm/panic_on_oom]=0 [kernel/panic]=0 [kernel/panic_on_oops]=0
  [kernel/keys/root_maxkeys]=1000000 [kernel/keys/root_maxbytes]=25000000
)
readonly dropped=-sys_module,-sys_boot,-sys_time,-sys_rawio,-syslog,-audit_control,-audit_read,-mac_admin,-mac_override

mount_disk() {
  local -r disk=$folder/disk
  mkdir "$disk"
  mount -t tmpfs -o size=6G disk "$disk"
  mkdir "$disk"/{upper,work,root,kernel,containerd,kubelet}
  mount -t overlay root "$disk/root" \
    -o "lowerdir=$folder/files:$BOOT_DIR/node-image:$BOOT_DIR/debian,upperdir=$disk/upper,workdir=$disk/work"
  cd "$disk/root"
  # Neither program can keep its data on an overlay.
  mount --mkdir --bind ../containerd var/lib/containerd
  mount --mkdir --bind ../kubelet var/lib/kubelet
}

mount_proc() {
  mount -t proc proc proc
  mount --bind proc/sys/net proc/sys/net
  mount --rbind proc/sys proc/sys
  mount -o remount,bind,ro proc/sys
  [[ ! -e proc/sysrq-trigger ]] || mount --bind -o ro proc/sysrq-trigger proc/sysrq-trigger
  local key
  for key in "${!kernel_settings[@]}"; do
    echo "${kernel_settings[$key]}" >"../kernel/${key##*/}"
    mount --bind "../kernel/${key##*/}" "proc/sys/$key"
  done
}

mount_sys() {
  mount -t sysfs -o ro sysfs sys
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    return
  fi
  mount -t tmpfs -o mode=755 cgroup sys/fs/cgroup
  local group hierarchy
  for group in $BOOT_CGROUPS; do
    hierarchy=$(cut -d/ -f2-5 <<<"$group")
    mount --mkdir --bind "$group/$name" "$hierarchy"
  done
}

mount_dev() {
  mount -t tmpfs -o mode=755 dev dev
  cp -a /dev/{null,zero,full,random,urandom,tty} dev
  # The kubelet insists on the kernel's log.
  cp -a /dev/null dev/kmsg
  mount --mkdir -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
  ln -s pts/ptmx dev/ptmx
}

mount_disk
mount_proc
mount_sys
mount_dev
echo 1 | tee proc/sys/net/ipv4/ip_forward >proc/sys/net/bridge/bridge-nf-call-iptables
pivot_root . mnt
hash -r
export PATH=/usr/sbin:/usr/bin
umount --lazy /mnt
mount --make-rshared /
exec env --ignore-environment container=other setpriv --bounding-set "$dropped" /sbin/init
