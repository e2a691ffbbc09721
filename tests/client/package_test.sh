#!/usr/bin/env bash
# usage: package_test.sh BUILD_DIRECTORY SOURCE_DIRECTORY [CMAKE_ARGUMENT...]
# Installs the library, and builds the examples against it alone.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --component library --prefix "$scratch/prefix"
if grep -rE '#include ("|<(grpc|google|hiredis|libpq))' "$scratch/prefix/include"; then
  echo "a public header includes a private one" >&2
  exit 1
fi
cp -r "$2/examples" "$scratch"
# The examples need the compiler that built the library, and that compiler's runtime.
CXX=$(sed -En 's/^CMAKE_CXX_COMPILER(_ARG1)?:[A-Z]+=//p' "$1/CMakeCache.txt" | paste -sd ' ') \
  cmake -G Ninja -S "$scratch/examples" -B "$scratch/build" \
  -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_BUILD_RPATH="$1/runtime" "${@:3}"
cmake --build "$scratch/build"
[[ $("$scratch/build/example-store" 2>&1) == usage:* ]]
[[ $(ldd "$scratch/build/example-gate") != *libpq* ]]
