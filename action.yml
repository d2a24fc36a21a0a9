name: topopatch diff
description: Says which machines a pull request would replace, in one comment that it keeps up to date
inputs:
  paths:
    description: The files and folders to compare, one on each line
    required: true
  base:
    description: The revision to compare with. By default, the base that the pull request was merged into.
    default: HEAD^1
  fail-on:
    description: roll, scale-down or change. If it is empty, only a refused change fails the step.
    default: roll
  arguments:
    description: More arguments for `topopatch diff`, one on each line
    default: ""
  image:
    description: The image to take the topopatch binary from. If it is empty, topopatch must be on the PATH.
    default: ""
  token:
    description: A token that may write to pull requests. If it is empty, there is no comment.
    default: ${{ github.token }}
  author:
    description: The login that the token comments as
    default: github-actions[bot]
runs:
  using: composite
  steps:
  - if: inputs.image != ''
    shell: bash
    env:
      IMAGE: ${{ inputs.image }}
    run: |
      mkdir -p "$RUNNER_TEMP/topopatch"
      docker cp "$(docker create "$IMAGE"):/topopatch" "$RUNNER_TEMP/topopatch/"
      echo "$RUNNER_TEMP/topopatch" >>"$GITHUB_PATH"
  - shell: bash
    env:
      INPUT_PATHS: ${{ inputs.paths }}
      INPUT_BASE: ${{ inputs.base }}
      INPUT_FAIL_ON: ${{ inputs.fail-on }}
      INPUT_ARGUMENTS: ${{ inputs.arguments }}
      INPUT_TOKEN: ${{ inputs.token }}
      INPUT_AUTHOR: ${{ inputs.author }}
      PULL_REQUEST: ${{ github.event.pull_request.number }}
    run: bash "$GITHUB_ACTION_PATH/action/diff.sh"
