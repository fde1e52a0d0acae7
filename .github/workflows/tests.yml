name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - uses: actions/setup-node@v6
        with:
          node-version: "26"
      - run: .ci/run

  # The Pi's Python and the latest one, without the libraries that train and export.
  runtime:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install ".[profile]" hypothesis pytest
      - run: concealnet board check --model default lstm emotion && concealnet demo -o demo.html
      - run: pytest tests/runtime/rtp tests/data

  # On Debian, whose Arm builds of Python the emulated tests unpack.
  slow:
    runs-on: ubuntu-24.04
    container: python:3.14-bookworm
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: "26"
      - run: npm install --global typescript
      - run: git config --global --add safe.directory '*'
      - run: apt-get update
      - run: >-
          apt-get install --yes --no-install-recommends
          aapt android-framework-res chromium cmake default-jdk-headless ffmpeg libopus0 libportaudio2
          gstreamer1.0-libav gstreamer1.0-plugins-bad gstreamer1.0-plugins-good gstreamer1.0-plugins-ugly
          gstreamer1.0-tools libspandsp2 openssh-server python3.11 qemu-user-static tshark
        env:
          DEBIAN_FRONTEND: noninteractive
      - run: make test-slow

  android:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "8.13"
      - run: pip install ".[cli]" && concealnet board android -o build/kit
      - run: gradle --project-dir build/kit assembleRelease

  apple:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install ".[cli]" pytest && pytest -m "" tests/boards/test_apple.py
      - run: concealnet board apple -o build/ConcealNet
      - run: xcodebuild -scheme ConcealNet -destination generic/platform=iOS
        working-directory: build/ConcealNet
