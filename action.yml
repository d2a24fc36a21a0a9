name: topopatch diff
description: Reports which machines a pull request would replace, in a comment that stays up to date
inputs:
  paths:
    description: The files and folders to compare, one on each line
    required: true
  base:
    description: The revision to compare with. The default is the pull request's base.
    default: HEAD^1
  fail-on:
    description: >-
      The effect that fails the step: roll, scale-down or change. If it is empty, the step fails
      only for a change that would be refused.
    default: scale-down
  arguments:
    description: More arguments for `topopatch diff`, one on each line
    default: ""
  image:
    description: The image to take the topopatch binary from. If it is empty, topopatch must be on the PATH.
    default: ""
  token:
    description: A token that may write to pull requests. If it is empty, no comment is posted.
    default: ${{ github.token }}
  author:
    description: The GitHub login that the token's comments are posted under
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
