# For a tag such as v0.1.0: pushes the image to the repository's own GitHub registry, and drafts a
# release with the binaries, the chart and clusterctl's files.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.names.outputs.image }}
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - name: The tag is the chart's version, which the tests compare with the binary's
      run: |
        grep --fixed-strings --line-regexp "appVersion: ${GITHUB_REF_NAME#v}" chart/Chart.yaml
    - id: names
      run: echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  checks:
    needs: version
    uses: ./.github/workflows/ci.yaml

  linux:
    needs: [version, checks]
    strategy:
      matrix:
        include:
        - {arch: amd64, runner: ubuntu-24.04}
        - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      IMAGE: ${{ needs.version.outputs.image }}:${{ github.ref_name }}-${{ matrix.arch }}
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - run: docker build --tag "$IMAGE" .
    - name: Run the image as the chart does, and keep its binary
      run: |
        docker run --name smoke --read-only --cap-drop ALL --network none "$IMAGE" schema nutanix >/dev/null
        docker cp smoke:/topopatch topopatch
        tar -czf "topopatch-linux-$ARCH.tar.gz" topopatch LICENSE
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
    - run: docker push "$IMAGE"
    - uses: actions/upload-artifact@v4
      with:
        name: binary-linux-${{ matrix.arch }}
        path: topopatch-*.tar.gz

  macos:
    needs: checks
    runs-on: macos-15
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 build --locked --profile dist
        cp target/dist/topopatch .
        ./topopatch schema nutanix >/dev/null
        tar -czf topopatch-darwin-arm64.tar.gz topopatch LICENSE
    - uses: actions/upload-artifact@v4
      with:
        name: binary-darwin-arm64
        path: topopatch-*.tar.gz

  publish:
    needs: [version, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.image }}
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: azure/setup-helm@v4
    - uses: actions/download-artifact@v4
      with:
        pattern: binary-*
        path: dist
        merge-multiple: true
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
    - run: docker buildx imagetools create --tag "$IMAGE:${GITHUB_REF_NAME#v}" "$IMAGE:$GITHUB_REF_NAME"-{amd64,arm64}
    - name: Package the chart and clusterctl's files, with that image
      run: |
        yq --inplace '.image.repository = strenv(IMAGE)' chart/values.yaml
        helm package chart --destination dist
        release=$(packaging/clusterctl.sh "$RUNNER_TEMP/clusterctl" "$IMAGE")
        cp "$release"/* dist
        cd dist
        sha256sum -- * >"$RUNNER_TEMP/SHA256SUMS"
    - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* "$RUNNER_TEMP/SHA256SUMS"
      env:
        GH_TOKEN: ${{ github.token }}
