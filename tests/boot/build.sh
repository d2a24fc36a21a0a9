# shellcheck shell=bash
# Sourced by `run`. Builds what a node boots from and pulls, in BOOT_DIR.

readonly debian_packages=(
  busybox-static ca-certificates catatonit cloud-init conntrack containerd containernetworking-plugins
  curl dbus ethtool iproute2 iptables nftables openssh-server procps runc sudo systemd-sysv
  systemd-timesyncd
)
# Each would change the kernel, which a node shares with the host, or the network that the test made.
readonly masked_units=(
  apt-daily{,-upgrade}.timer console-getty.service e2scrub_{all.timer,reap.service} fstrim.timer
  getty@.service networking.service proc-sys-fs-binfmt_misc.{auto,}mount
  sys-{fs-fuse-connections,kernel-{config,debug,tracing}}.mount dev-{hugepages,mqueue}.mount
  systemd-{binfmt,modules-load,networkd,pstore,random-seed,sysctl,udevd,udev-trigger}.service
)

build_debian() {
  local -r debian=$BOOT_DIR/debian
  [[ $(cat "$debian.complete" 2>/dev/null) == "${debian_packages[*]}" ]] && return
  rm -rf "$debian"
  # In a mount namespace, so that an interrupted run leaves nothing mounted.
  unshare --mount mmdebstrap --quiet --mode=root --variant=apt --include="${debian_packages[*]}" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$debian" http://deb.debian.org/debian
  echo "${debian_packages[*]}" >"$debian.complete"
}

build_programs() {
  go -C programs build -ldflags=-s -o "$BOOT_DIR/bin/" tool ./...
  go -C ../conformance build -ldflags=-s -o "$BOOT_DIR/bin/etcd" go.etcd.io/etcd/server/v3
}

# What an image builder would add to Debian. It holds no container image.
build_node_image() {
  local -r image=$BOOT_DIR/node-image
  rm -rf "$image"
  cp -r node-image "$image"
  install -D -t "$image/usr/local/bin" "$KUBEBUILDER_ASSETS"/kube{adm,let} "$BOOT_DIR/bin/etcd"
  install etcdadm.sh "$image/usr/local/bin/etcdadm"
  local unit
  for unit in "${masked_units[@]}"; do
    ln -s /dev/null "$image/etc/systemd/system/$unit"
  done
  mkdir "$image/etc/systemd/system/multi-user.target.wants"
  ln -s ../kubelet.service "$image/etc/systemd/system/multi-user.target.wants/"
}

# The layer that every image starts from: a shell, the C library, and what kube-proxy calls.
build_base_layer() {
  local -r base=$BOOT_DIR/base debian=$BOOT_DIR/debian
  rm -rf "$base"
  mkdir -p "$base"/{bin,tmp}
  # shellcheck disable=SC2016 # The shell in Debian expands it.
  chroot "$debian" bash -c '
    files=(/usr/sbin/{nft,conntrack,xtables-nft-multi} /usr/lib/*/xtables/*)
    libraries=$(ldd "${files[@]}" | grep -o "/[^ ]* (" | cut -d" " -f1 | sort -u)
    tar -chP /bin/busybox /etc/protocols "${files[@]}" $libraries /lib/*/lib{dl,pthread,resolv}.so.?
  ' | tar -xC "$base" 2> >(grep -v 'Removing leading' >&2)
  chroot "$base" /bin/busybox --install -s /bin
  local name
  for name in ip{,6}tables{,-save,-restore}; do
    ln -s xtables-nft-multi "$base/usr/sbin/$name"
  done
  tar -cf "$BOOT_DIR/layers/base.tar" -C "$base" .
}

# add_layer IMAGE FILE... puts the files into /usr/local/bin of that image.
add_layer() {
  tar -chPf "$BOOT_DIR/layers/$1.tar" --transform 's|.*/|usr/local/bin/|' "${@:2}"
}

build_layers() {
  rm -rf "$BOOT_DIR/layers"
  mkdir "$BOOT_DIR/layers"
  build_base_layer
  local name
  for name in kube-{apiserver,controller-manager,scheduler}; do
    add_layer "$name" "$KUBEBUILDER_ASSETS/$name"
  done
  for name in coredns etcd kube-vip; do
    add_layer "$name" "$BOOT_DIR/bin/$name"
  done
  add_layer controller "$BOOT_DIR/bin/ccm"
  add_layer pause "$BOOT_DIR/debian/usr/bin/catatonit"
  add_layer kube-proxy "$PWD/kube-proxy.sh" --transform 's|\.sh$||'
  tar -rhPf "$BOOT_DIR/layers/kube-proxy.tar" --transform 's|.*/|usr/bin/|' "$KUBEBUILDER_ASSETS/kube-proxy"
}
