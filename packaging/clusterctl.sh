#!/usr/bin/env bash
# Writes a local clusterctl repository from the chart, the classes and the examples, and prints the
# folder of the release. docs/how-to/clusterctl.md says how to use it.
set -euo pipefail

if (($# < 2)); then
  echo "usage: $0 FOLDER IMAGE-REPOSITORY [FLAGS FOR helm template...]" >&2
  exit 2
fi
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
repository=$(realpath --canonicalize-missing -- "$1")
image=$2
shift 2
namespace=${TOPOPATCH_NAMESPACE:-topopatch-system}
version=v$(sed -n 's/^appVersion: //p' "$root/chart/Chart.yaml")

# First, so that refused values leave an earlier release as it was.
components=$("${HELM:-helm}" template topopatch "$root/chart" \
  --namespace "$namespace" --set-string "image.repository=$image" "$@")

release=$repository/runtime-extension-topopatch/$version
mkdir -p "$release"
cat >"$release/runtime-extension-components.yaml" <<EOF
apiVersion: v1
kind: Namespace
metadata:
  name: "$namespace"
  labels:
    pod-security.kubernetes.io/enforce: restricted
$components
EOF
cp "$root/packaging/metadata.yaml" "$release"

for class in "$root"/clusterclass/*/; do
  provider=$(basename "$class")
  # clusterctl looks for a class under its name, which is the first one in the file.
  name=$(sed -n '/^  name: /{s///p;q;}' "$class/clusterclass.yaml")
  cp "$class/clusterclass.yaml" "$release/clusterclass-$name.yaml"
  for example in "$root/examples/$provider"/*.yaml; do
    flavor=$provider-$(basename "$example" .yaml)
    cp "$example" "$release/cluster-template-${flavor%-cluster}.yaml"
  done
done

# `clusterctl generate cluster` takes flavors from infrastructure providers only.
ln -sfn runtime-extension-topopatch "$repository/infrastructure-topopatch"
echo "$release"
