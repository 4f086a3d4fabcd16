ARG BASE=docker.io/library/debian:13-slim

# Another architecture is cross-compiled, which is many times faster than an emulated compiler.
FROM --platform=$BUILDPLATFORM $BASE AS build
ARG TARGETARCH
WORKDIR /src
COPY scripts/need-packages packaging/for-arch /usr/local/bin/
RUN for-arch "$TARGETARCH" need-packages build
COPY . .
# Unless it is given, the Makefile's default holds.
ARG CFLAGS
RUN for-arch "$TARGETARCH" make -s -j"$(nproc)" LDFLAGS=-s
# The run-time packages are the owners of the libraries that the binary names.
RUN readelf --dynamic build/firn >headers \
    && awk -F '[][]' '/NEEDED/ { print "/usr/lib/*/" $2 }' headers >libraries \
    && xargs -a libraries dpkg-query --search >owners \
    && cut -d : -f 1 owners >packages

FROM $BASE
COPY --from=build /src/packages /usr/share/firn/packages
RUN apt-get -qq update \
    && DEBIAN_FRONTEND=noninteractive xargs -a /usr/share/firn/packages \
        apt-get -qq install --no-install-recommends ca-certificates passwd \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 firn \
    && useradd --uid 10001 --gid firn --no-log-init --home-dir /data --shell /usr/sbin/nologin firn \
    && install -d -o firn -g firn /data
COPY --from=build /src/build/firn /usr/local/bin/firn
# This fails if a library is missing.
RUN firn --version

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=1m CMD ["firn", "health"]
ENTRYPOINT ["firn"]
CMD ["--help"]
