name: Release

# A tag such as v0.1.0 drafts a GitHub release. Started by hand, this only builds.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    uses: ./.github/workflows/tests.yml

  pure:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build
        env:
          CONCEALNET_NATIVE: skip
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/concealnet-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-pure
          path: dist/

  platform:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, arch: x86_64 }
          - { os: ubuntu-24.04-arm, arch: aarch64 }
          - { os: macos-15, arch: arm64 }
          - { os: macos-15-intel, arch: x86_64 }
          - { os: windows-2025, arch: AMD64 }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install cibuildwheel==4.4.0
      - run: cibuildwheel --archs ${{ matrix.arch }} --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}-${{ matrix.arch }}
          path: dist/

  # Cross-compiled: the build needs numpy, which has no armv7l wheel, and which manylinux's GCC 9 cannot compile.
  armv7l:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install build wheel ziglang
      - run: python -m build --wheel
        env:
          CONCEALNET_NATIVE: require
          CC: python-zig cc -target arm-linux-gnueabihf.2.31 -mcpu=cortex_a7
      - run: wheel tags --remove --platform-tag manylinux_2_31_armv7l dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: dist-armv7l
          path: dist/

  release:
    if: github.ref_type == 'tag'
    needs: [tests, pure, platform, armv7l]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
