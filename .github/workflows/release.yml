name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

defaults:
  run:
    shell: bash

jobs:
  full:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux on offer, since its glibc is the oldest that the packages run on.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update stable && pip install maturin
      - if: runner.os == 'Linux'
        run: scripts/install-tools build && scripts/package deb
      - run: scripts/package archive && scripts/package wheel
      - run: pip install target/packages/*.whl && kinglet --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/packages/*

  lean:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: aarch64-unknown-linux-gnu, gcc: aarch64-linux-gnu, qemu: aarch64 }
          - { target: armv7-unknown-linux-gnueabihf, gcc: arm-linux-gnueabihf, qemu: arm }
    runs-on: ubuntu-22.04
    env:
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER: aarch64-linux-gnu-gcc
      CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER: arm-linux-gnueabihf-gcc
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y gcc-${{ matrix.gcc }} qemu-user
      - run: rustup update stable && rustup target add ${{ matrix.target }}
      - run: scripts/package lean ${{ matrix.target }}
      - run: qemu-${{ matrix.qemu }} -L /usr/${{ matrix.gcc }} target/${{ matrix.target }}/lean/kinglet --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages/*

  publish:
    if: github.ref_type == 'tag'
    needs: [full, lean]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
