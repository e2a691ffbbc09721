"""Guards redis-py with precog's verdicts, and reads one key ten times a second.

usage: guard.py REDIS_HOST REDIS_PORT [AGENT [CA [KEY CERTIFICATE]]]
Without AGENT it uses 127.0.0.1:6479, if a trusted user listens there.
The PEM files turn on TLS, without which anyone on the way to the agent could forge a cut.
It needs the modules that protoc makes from verdicts.proto: see docs/other-languages.md.
"""

import contextlib
import os
import pwd
import queue
import random
import socket
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import redis  # type: ignore[import]
from precog.v1 import verdicts_pb2 as contract
from precog.v1 import verdicts_pb2_grpc as service

HEARTBEAT_MS = 250
DEFAULT_PORT = 6479
PROBE_AFTER = 1.0  # Seconds. Most cuts are over by then.
PROBE_INTERVAL = 0.2
# A drained or deposed server answers perfectly well, so no probe can show such a cut to be wrong.
NEVER_OVERRULED = ("drain", "deposed")


def listening_users(port: int) -> set[int]:
    """The owners of the sockets that could take a connection to this port of 127.0.0.1."""
    loopback, mapped = f"{socket.htonl(0x7F000001):08X}", f"{socket.htonl(0xFFFF):024X}"
    hosts = ("0" * 8, loopback, "0" * 32, mapped + "0" * 8, mapped + loopback)
    addresses = {f"{host}:{port:04X}" for host in hosts}
    users = set()
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/self/net/{name}") as table:
            next(table)
            for row in map(str.split, table):
                if row[3] != "0A":  # Listening sockets come first.
                    break
                if row[1] in addresses:
                    users.add(int(row[7]))
    return users


def trusted_users() -> set[int]:
    users = {0, os.geteuid()}
    with contextlib.suppress(KeyError):
        users.add(pwd.getpwnam("precog").pw_uid)
    return users


class Guard:
    """Follows the verdicts on one shard, and overrules a cut that its own probes disprove.

    `prober` is a client of the shard for this Guard alone, with the application's timeouts.
    """

    def __init__(self, shard: str, prober: Any, agent: str | None = None,
                 tls_files: Sequence[str] = ()) -> None:
        self._agent, self._tls_files = agent, tls_files
        self._connect().close()  # So that a missing file is raised here.
        self._has_warned = False
        # The latest verdict, and when its lease expires.
        self._latest: tuple[Any, float] = (contract.Verdict(), 0.0)
        self._overruled: set[int] = set()  # The scopes whose last probe succeeded.
        threading.Thread(target=self._subscribe, args=(shard,), daemon=True).start()
        threading.Thread(target=self._check_cuts, args=(prober,), daemon=True).start()

    def allows(self, scope: int, has_fallback: bool) -> bool:
        return all(self._passes(cut, scope) for cut in self._cuts()
                   if has_fallback or not cut.forecast)

    def _passes(self, cut: Any, scope: int) -> bool:
        covering = {scope, contract.SCOPE_WRITES} if scope == contract.SCOPE_GROWTH else {scope}
        in_force = set(cut.scopes) - (self._overruled if self._may_overrule(cut) else set())
        return not covering & in_force or random.random() >= float(cut.fraction)

    def _cuts(self) -> list[Any]:
        verdict, expires_at = self._latest
        is_cut = verdict.state == contract.STATE_CUT and not verdict.shadow
        return [verdict, *verdict.other_cuts] if is_cut and time.monotonic() < expires_at else []

    @staticmethod
    def _may_overrule(cut: Any) -> bool:
        # A server answers ahead of a forecast fault, and while its load is being shed.
        return cut.cause not in NEVER_OVERRULED and not cut.forecast and cut.fraction >= 1

    def _check_cuts(self, prober: Any) -> None:
        uncut_at = time.monotonic()
        while True:
            time.sleep(PROBE_INTERVAL)
            testable = filter(self._may_overrule, self._cuts())
            scopes = {scope for cut in testable for scope in cut.scopes}
            if not scopes:
                uncut_at, self._overruled = time.monotonic(), set()
            elif time.monotonic() - uncut_at >= PROBE_AFTER:
                self._overruled = {scope for scope in scopes if self._serves(prober, scope)}

    @staticmethod
    def _serves(prober: Any, scope: int) -> bool:
        key = f"precog:probe:{uuid.uuid4()}"
        try:
            if scope == contract.SCOPE_CONNECTS:
                prober.connection_pool.disconnect()
            if scope in (contract.SCOPE_WRITES, contract.SCOPE_GROWTH):
                prober.setrange(key, 0, "")  # Redis treats it as a write, yet it stores nothing.
            else:
                prober.exists(key)
        except redis.RedisError:
            return False
        return True

    def _is_trusted(self) -> bool:
        """Any user can listen on the default port while no agent does."""
        if self._agent is not None or self._tls_files:
            return True
        users = listening_users(DEFAULT_PORT)
        strangers = users - trusted_users()
        if strangers and not self._has_warned:
            self._has_warned = True
            print(f"precog: running with no agent: port {DEFAULT_PORT} belongs to uid "
                  f"{min(strangers)}; to trust it, give its address", file=sys.stderr, flush=True)
        return bool(users) and not strangers

    def _connect(self) -> Any:
        agent = self._agent or f"127.0.0.1:{DEFAULT_PORT}"
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if not self._tls_files:
            return grpc.insecure_channel(agent, options)
        pems = [Path(name).read_bytes() for name in self._tls_files]  # They may have been renewed.
        return grpc.secure_channel(agent, grpc.ssl_channel_credentials(*pems), options)

    def _subscribe(self, shard: str) -> None:
        request = contract.SubscribeRequest(shards=[shard], heartbeat_ms=HEARTBEAT_MS)
        while True:
            if self._is_trusted():
                with contextlib.suppress(OSError), self._connect() as channel:
                    self._follow(service.VerdictsStub(channel).Subscribe(request))
            self._latest = (contract.Verdict(), 0.0)
            time.sleep(random.uniform(0.1, 1.0))

    def _follow(self, stream: Any) -> None:
        """Returns when the stream ends or falls silent."""
        updates: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def read() -> None:
            with contextlib.suppress(grpc.RpcError):
                for update in stream:
                    updates.put(update)
            updates.put(None)

        threading.Thread(target=read, daemon=True).start()
        with contextlib.suppress(queue.Empty):
            update = updates.get(timeout=3 * HEARTBEAT_MS / 1000)
            if not self._is_trusted():  # The port may have changed hands since the last check.
                update = None
            while update is not None:
                if update.unknown_shards:
                    self._latest = (contract.Verdict(), 0.0)
                for verdict in update.verdicts:
                    self._latest = (verdict, time.monotonic() + verdict.lease_ms / 1000)
                update = updates.get(timeout=3 * HEARTBEAT_MS / 1000)
        stream.cancel()


def main(host: str, port: str, agent: str | None = None, *tls_files: str) -> None:
    def connect() -> Any:
        return redis.Redis(host, int(port), socket_timeout=0.25, decode_responses=True)

    guard = Guard(f"{host.lower()}:{port}", connect(), agent, tls_files)
    client = connect()
    while True:
        if guard.allows(contract.SCOPE_READS, has_fallback=True):
            try:
                print("redis:", client.get("greeting"), flush=True)
            except redis.RedisError:
                print("fallback (no answer)", flush=True)
        else:
            print("fallback (cut)", flush=True)
        time.sleep(0.1)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4, 5, 7):
        sys.exit(__doc__)
    main(*sys.argv[1:])
