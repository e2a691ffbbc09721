#!/usr/bin/env bash
# usage: deb_test.sh BUILD_DIRECTORY
# Makes the .deb and unpacks it in a temporary folder. Checks what it holds, that it needs no newer
# library than Debian 12 has, and that its agent, with its configuration file, cuts a real server.
# It installs nothing.
set -euo pipefail
build=$(realpath "$1")
source=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
started=()
trap 'kill -KILL "${started[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

eventually() {
  for _ in {1..600}; do
    "$@" && return
    sleep 0.05
  done
  cat ./*.log >&2
  fail "timed out: $*"
}

cpack --config "$build/CPackConfig.cmake" -B made
dpkg-deb --raw-extract made/precog_*.deb root
precog=$scratch/root/usr/bin/precog

grep -q '^Depends:.*libgrpc++' root/DEBIAN/control || fail "it does not depend on gRPC"
while read -r file; do [[ -f root$file ]] || fail "it lacks $file"; done <root/DEBIAN/conffiles
[[ -x root/DEBIAN/postinst ]] || fail "postinst is missing"
[[ -z $(find root -name '*.a' -o -name '*.h' -o -name 'precog-drill') ]] || fail "it holds too much"

# This machine may have newer libraries than Debian 12, so a program that runs here proves nothing.
# Each symbol version of the compiler's libraries and of glibc must be in the package or Debian 12.
declare -A newest_in_debian=([GLIBC]=2.36 [LIBATOMIC]=1.2)
runtime=("$(realpath root)"/usr/lib/precog/{libgcc_s.so.1,libstdc++.so.6})
for library in "${runtime[@]}"; do
  [[ -f $library ]] || fail "it lacks ${library##*/}"
  grep -qF "${library##*/}" root/usr/share/doc/precog/copyright || fail "$library has no licence"
done
shipped=$(objdump -p "${runtime[@]}" | awk '/^Version definitions/, /^$/ { print $4 }')
needed=$(objdump -p "$precog" "${runtime[@]}" | awk '/^Version References/, /^$/ { print $4 }')
[[ $needed == *GLIBCXX_* ]] || fail "objdump lists no symbol versions"
for version in $needed; do
  case $version in
    GLIBCXX_* | CXXABI_* | GCC_*) grep -qxF "$version" <<<"$shipped" || fail "it lacks $version" ;;
    GLIBC_[0-9]* | LIBATOMIC_*)
      dpkg --compare-versions "${version#*_}" le "${newest_in_debian[${version%_*}]}" ||
        fail "Debian 12 lacks $version"
      ;;
  esac
done
search_path=$(objdump -p "$precog" | awk '/^ +(RPATH|RUNPATH) / { print $1, $2 }')
[[ $search_path == "RUNPATH \$ORIGIN/../lib/precog" ]] || fail "the program has $search_path"
[[ $(file "$precog" "${runtime[@]}") != *"not stripped"* ]] || fail "it is not stripped"
compiler_libraries=$(dirname "$(realpath "$build/runtime/libstdc++.so.6")")
for folder in "$source" "$build" "$compiler_libraries"; do
  if grep -qF "$folder/" "$precog"; then fail "the program names $folder"; fi
done

# The man page has every command of the help, and every flag under its own command.
zcat root/usr/share/man/man1/precog.1.gz | groff -man -ww -Tascii -P-cbu >manual 2>warnings
[[ ! -s warnings ]] || fail "$(<warnings)"
commands=$("$precog" --help | sed -En '/^Subcommands/I,$ s/^  ([a-z]+) .*/\1/p')
[[ $commands == *drain* ]] || fail "the help lists no commands"
for command in $commands; do
  sed -n "/^   precog $command\$/,/^ \{0,3\}[a-zA-Z]/p" manual >section
  for flag in "precog $command" $("$precog" "$command" --help | grep -oP '^ +\K--[a-z-]+'); do
    [[ $flag == --help ]] || grep -qE -- "^ +$flag( |\$)" section || fail "the man page lacks $flag"
  done
done

sed "s|=precog agent|=$precog agent|" root/usr/lib/systemd/system/precog.service >precog.service
systemd-analyze verify --man=no ./precog.service 2>&1 | tee complaints
if grep -q precog complaints; then fail "systemd objects to the unit"; fi
systemd-analyze security --offline=true --threshold=20 ./precog.service | tail -n 1
[[ $(grep -E '^(Ambient)?Capabilit' precog.service) == CapabilityBoundingSet= ]] ||
  fail "the unit allows a capability"

redis=$scratch/redis.sock
agent=unix:$scratch/agent.sock
"${PRECOG_REDIS_SERVER:-redis-server}" --port 0 --unixsocket "$redis" --save '' >redis.log &
started+=($!)
sed -e "s|^redis = .*|redis = [\"$redis\"]|; s|/var/lib/precog|$scratch/state|; /^shadow/d" \
  root/etc/precog/precog.toml >precog.toml
"$precog" agent --config precog.toml --listen "$agent" 2>agent.log &
started+=($!)
"$precog" watch "$agent" --json >watch.log 2>&1 &
started+=($!)

eventually grep -qs '"state":"ok"' watch.log
# Debian's gRPC needs GCC's libraries too, and must share the agent's.
loaded=$(grep -oE '/.*lib(gcc_s|stdc\+\+).*' "/proc/${started[1]}/maps" | sort -u)
[[ $loaded == "$(printf '%s\n' "${runtime[@]}")" ]] || fail "the agent has loaded $loaded"
kill -STOP "${started[0]}"
eventually grep '"state":"cut".*"cause":"stall".*"shadow":false' watch.log
kill -CONT "${started[0]}"

# The proxy's unit and configuration file, in front of the same server.
sed "s|=precog proxy|=$precog proxy|" \
  root/usr/lib/systemd/system/precog-proxy.service >proxy.service
systemd-analyze verify --man=no ./proxy.service 2>&1 | tee complaints
if grep -q proxy complaints; then fail "systemd objects to the proxy's unit"; fi
systemd-analyze security --offline=true --threshold=20 ./proxy.service | tail -n 1
"$precog" proxy --config root/etc/precog/proxy.toml --check
sed "s|^redis = .*|redis = \"$redis\"|; s|^listen = .*|listen = \"$scratch/proxy.sock\"|" \
  root/etc/precog/proxy.toml >proxy.toml
"$precog" proxy --config proxy.toml 2>proxy.log &
started+=($!)
eventually test -S proxy.sock
[[ $(redis-cli -s proxy.sock INFO server) == *precog_proxy:1* ]] || fail "the proxy does not answer"
