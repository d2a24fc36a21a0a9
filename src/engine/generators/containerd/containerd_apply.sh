#!/bin/bash
# Merges the fragments into containerd's configuration, then restarts it. containerd's own
# `imports` cannot do this: in 1.x an import replaces a plugin's whole section.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C

root="${TOPOPATCH_ROOT:-}"
config="$root/etc/containerd/config.toml"
fragments=("$root"/etc/{topopatch,caren}/containerd/patches/*.toml)

fail() {
  echo "topopatch: $1, so this node will not join" >&2
  exit 1
}

toml() {
  awk -v mode="$1" -v version="${version:-}" -f "$root/etc/topopatch/containerd/merge.awk" \
    "${fragments[@]}" target=1 "$2"
}

# Edits a file and then those that it imports, which would override it.
declare -A merged
merge() {
  local file=$2 text pattern import
  [[ -z ${merged[$file]:-} ]] || return 0
  merged[$file]=1
  text=$(toml "$1" "$file") || fail "cannot merge into $file"
  if [[ $text != "$(<"$file")" ]]; then
    cp -p "$file" "$file.new"
    printf '%s\n' "$text" >"$file.new"
    mv "$file.new" "$file"
  fi
  while read -r pattern; do
    if [[ $pattern == /* ]]; then pattern=$root$pattern; else pattern=${file%/*}/$pattern; fi
    while read -r import; do
      merge override "$import"
    done < <(compgen -G "$pattern")
  done < <(toml imports "$file")
}

if [[ -n ${fragments[*]:-} ]]; then
  [[ -f $config ]] || fail "$config does not exist"
  version=$(toml version "$config") || fail "cannot merge into $config"
  merge merge "$config"
  effective=$(containerd --config "$config" config dump) || fail "containerd refuses $config"
  toml check - <<<"$effective" || fail "containerd does not take every setting"
fi

systemctl daemon-reload
systemctl restart containerd || fail "containerd does not start"

# containerd keeps running when its CRI plugin refuses the configuration.
for _ in {1..30}; do
  if plugins=$(ctr --connect-timeout 2s plugins ls); then
    grep -Eq '^io\.containerd\.grpc\.v1 +cri .* ok *$' <<<"$plugins" && exit 0
    ctr plugins ls --detailed id==cri id==images id==runtime >&2
    fail "containerd's CRI plugin does not load"
  fi
  sleep 1
done
fail "containerd does not answer"
