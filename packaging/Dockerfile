# From the root of the tree: docker build -f packaging/Dockerfile -t precog .
FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12 AS build
# Debian 12 has neither GCC 16 nor CMake 4.4, so they come from conda-forge.
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates \
    && micromamba create -qy -p /opt/gcc --override-channels -c conda-forge gxx_impl_linux-64=16 \
    && micromamba create -qy -p /opt/cmake --override-channels -c conda-forge cmake=4.4 \
    && ln -s /opt/cmake/bin/cmake /opt/cmake/bin/cpack /usr/local/bin/
# The compiler must use Debian's C library, in its multiarch folders. Replacing conda-forge's specs
# also stops it from writing /opt/gcc/lib into every program's library path.
RUN folder=$(dirname "$(/opt/gcc/bin/x86_64-conda-linux-gnu-g++ -print-libgcc-file-name)") \
    && /opt/gcc/bin/x86_64-conda-linux-gnu-g++ -dumpspecs >"$folder/specs" \
    && printf '*multilib:\n.:../lib:x86_64-linux-gnu ;\n\n' >>"$folder/specs"
ENV CXX="/opt/gcc/bin/x86_64-conda-linux-gnu-g++ --sysroot=/"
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
