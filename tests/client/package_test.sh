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
cmake -G Ninja -S "$scratch/examples" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix" "${@:3}"
cmake --build "$scratch/build"
[[ $("$scratch/build/example-store" 2>&1) == usage:* ]]
[[ $(ldd "$scratch/build/example-gate") != *libpq* ]]
