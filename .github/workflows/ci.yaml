name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
  - cron: "17 3 * * 0"
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The suites want Debian's own packages, and root. containerd unpacks images with mounts.
    container:
      image: rust:1.95-bookworm
      options: --init --privileged
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
        # The upgrade test builds the last release.
        fetch-depth: 0
    - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
    - uses: actions/setup-go@v5
      with:
        go-version-file: tests/conformance/go.mod
        cache-dependency-path: tests/**/go.sum
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - uses: Swatinem/rust-cache@v2
    - run: .ci/run
    - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' || github.ref_type == 'tag'
      run: .ci/slow
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: logs
        path: /tmp/topopatch-conformance-*/*.log
        if-no-files-found: ignore
