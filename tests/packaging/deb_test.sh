#!/usr/bin/env bash
# usage: deb_test.sh BUILD_DIRECTORY
# Makes the .deb and unpacks it in a temporary folder. Checks what it holds, and that its agent, with
# its configuration file, cuts a real server. It installs nothing.
set -euo pipefail
build=$(realpath "$1")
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
[[ -f root$(<root/DEBIAN/conffiles) ]] || fail "the conffile is missing"
[[ -x root/DEBIAN/postinst ]] || fail "postinst is missing"
[[ -z $(find root -name '*.a' -o -name '*.h' -o -name 'precog-drill') ]] || fail "it holds too much"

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
systemd-analyze security --offline=true --threshold=25 ./precog.service | tail -n 1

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
kill -STOP "${started[0]}"
eventually grep '"state":"cut".*"cause":"stall".*"shadow":false' watch.log
