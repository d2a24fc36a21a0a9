#!/bin/bash
# Tells Node Feature Discovery the instance's placement group and partition.
# A node is of use without these labels, so nothing here stops it from joining.
export LC_ALL=C

features="${TOPOPATCH_ROOT:-}/etc/kubernetes/node-feature-discovery/features.d"
service="${TOPOPATCH_METADATA_URL:-http://169.254.169.254}"

ask() {
  curl --silent --fail --noproxy '*' --max-time 3 --retry 1 "$@"
}

label() {
  local value
  value=$(ask --header "X-aws-ec2-metadata-token: $token" "$service/latest/meta-data/$2") || return
  if [[ $value =~ ^[[:alnum:]]([-_.[:alnum:]]{0,61}[[:alnum:]])?$ ]]; then
    echo "feature.node.kubernetes.io/$1=$value"
  else
    echo "$2 is not a valid label value, so $1 is left out" >&2
  fi
}

mkdir -p "$features"
if token=$(ask --request PUT --header 'X-aws-ec2-metadata-token-ttl-seconds: 60' \
  "$service/latest/api/token"); then
  label partition placement/partition-number
  label aws-placement-group placement/group-name
else
  echo "the instance metadata service gave no token, so there are no placement labels" >&2
fi >"$features/placementgroup"
exit 0
