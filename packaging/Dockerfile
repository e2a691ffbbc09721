# From the root of the tree: docker build -f packaging/Dockerfile -t precog .
FROM debian:12 AS build
COPY . /source
RUN /source/dev package

FROM debian:12-slim
RUN --mount=from=build,source=/source/build,target=/build \
    apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates /build/precog_*.deb \
    && rm -rf /var/lib/apt/lists/*
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["precog"]
CMD ["--help"]
