#!/usr/bin/env bash
# Runs `topopatch diff` for action.yml, and keeps one comment on the pull request up to date.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints the non-blank lines of a text, without the spaces around them.
lines() {
  sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' <<<"$1"
}

# The token goes in through a file, since other processes can read a command line.
api() {
  curl --silent --show-error --fail --max-time 60 --retry 2 \
    --header @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN") \
    --header 'Accept: application/vnd.github+json' --header 'Content-Type: application/json' \
    --request "$1" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$2" "${@:3}"
}

# Prints the id of our earlier comment, if there is one. Anyone can copy the marker, so the author must match too.
find_comment() {
  local page
  for ((page = 1; ; page++)); do
    api GET "$PULL_REQUEST/comments?per_page=100&page=$page" >"$work/page.json" || return
    jq --exit-status --arg mark "$mark" --arg author "$INPUT_AUTHOR" \
      'first(.[] | select(.user.login == $author and (.body | startswith($mark))) | .id)' "$work/page.json" && return
    (($(jq length "$work/page.json") == 100)) || return 0
  done
}

comment() {
  local id target=(POST "$PULL_REQUEST/comments")
  id=$(find_comment) || return
  [[ -z $id ]] || target=(PATCH "comments/$id")
  jq --raw-input --slurp --arg mark "$mark" '{body: ($mark + "\n" + .)}' "$work/diff.md" >"$work/body.json" &&
    api "${target[@]}" --data-binary "@$work/body.json" >/dev/null
}

mapfile -t paths < <(lines "$INPUT_PATHS")
mapfile -t arguments < <(lines "$INPUT_ARGUMENTS")
[[ -z $INPUT_FAIL_ON ]] || arguments+=("--fail-on=$INPUT_FAIL_ON")
# Two steps with different paths each keep a comment of their own.
mark="<!-- topopatch $(printf '%s\n' "${paths[@]}" | cksum | cut -d ' ' -f 1) -->"

# What topopatch prints quotes the pull request, and must not be read as a workflow command.
resume=$(head -c 16 /dev/urandom | od -An -tx1 | tr -d ' \n')
exec 2>&1
echo "::stop-commands::$resume"
status=0
env -u INPUT_TOKEN topopatch diff "--git=$INPUT_BASE" "${arguments[@]}" --output=markdown -- "${paths[@]}" \
  >"$work/diff.md" || status=$?
echo "::$resume::"
[[ -s $work/diff.md ]] || echo "**Nothing was compared.** The job's log says why." >"$work/diff.md"
cat "$work/diff.md" >>"$GITHUB_STEP_SUMMARY"

if [[ -n $PULL_REQUEST && -n $INPUT_TOKEN ]] && ! comment; then
  echo "::warning::The result is only in the job's summary. A comment needs the permission pull-requests: write, which the token of a fork never has."
fi
exit "$status"
