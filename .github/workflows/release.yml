name: Release
on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  files:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(packaging/version)"
      # Ubuntu's copy of Debian's keyring can be too old for Debian 13, and a container has the right one.
      - name: Build the archives and the packages
        run: |
          docker run --rm --privileged --volume "$PWD:/tree" --workdir /tree debian:13 sh -ec '
            apt-get -qq update && apt-get -qq install --no-install-recommends make
            make dist ARCH=x86_64
            make dist ARCH=aarch64
            packaging/release-files build/release'
      - name: Load the examples with the archive
        run: |
          tar -xzf build/release/firn-*-x86_64.tar.gz -C "$RUNNER_TEMP"
          examples/demo "$RUNNER_TEMP"/firn-*-x86_64/bin/firn "$RUNNER_TEMP"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release

  publish:
    needs: files
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" .
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: build/release
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/release/*
