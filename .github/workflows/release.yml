# A tag such as v0.1.0 builds an archive for each system and drafts a release. A manual run only builds.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu on offer, since a binary needs the glibc that it was built with.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      NAME: kb-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked --no-track --path . --root "$NAME"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$NAME/bin/kb" --version)" = "kb ${GITHUB_REF_NAME#v}"
      - name: Answer and refuse, with the real models
        run: |
          "$NAME/bin/kb" ask --no-record --json 'How do I roll back a deploy?' | jq -e '.sources[0].path == "kb/manual/deploy.md" and (.keywordsOnly | not)'
          status=0
          "$NAME/bin/kb" ask --no-record 'How do I reset my VPN password?' || status=$?
          test "$status" = 1
      - name: Pack
        run: |
          cp -R LICENSE README.md CHANGELOG.md ARCHITECTURE.md docs kb "$NAME"
          mkdir dist
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$NAME.zip" "$NAME"; else tar czf "dist/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum kb-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" kb-* SHA256SUMS --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
