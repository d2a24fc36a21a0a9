#!/usr/bin/env bash
# Reads user data from stdin with Debian's cloud-init, and prints what a node would get as JSON.
set -euo pipefail

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/topopatch
readonly unpacked=$cache/cloud-init

# Unpacked and not installed, since installing would enable its services on this machine.
mkdir -p "$cache"
(
  flock 9
  if [[ ! -e $unpacked/.complete ]]; then
    rm -rf "$unpacked"
    mkdir "$unpacked"
    cd "$unpacked"
    apt-get download -qq cloud-init
    dpkg-deb --extract cloud-init_*.deb .
    touch .complete
  fi
) >&2 9>"$unpacked.lock"

# Debian's Python has cloud-init's dependencies, which .ci/install.sh installs.
PYTHONPATH=$unpacked/usr/lib/python3/dist-packages \
  exec /usr/bin/python3 "$(dirname "${BASH_SOURCE[0]}")/read.py" "$unpacked/usr/bin/cloud-init"
