"""Guards redis-py with precog's verdicts, and reads one key ten times a second.

usage: guard.py REDIS_HOST REDIS_PORT AGENT [CA [KEY CERTIFICATE]]
The PEM files turn on TLS, without which anyone on the way to the agent could forge a cut.
It needs the modules that protoc makes from verdicts.proto: see docs/other-languages.md.
"""

import contextlib
import queue
import random
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import redis  # type: ignore[import]
from precog.v1 import verdicts_pb2 as contract
from precog.v1 import verdicts_pb2_grpc as service

HEARTBEAT_MS = 250


class Guard:
    """Follows the verdicts on one shard."""

    def __init__(self, agent: str, shard: str, tls_files: Sequence[str] = ()) -> None:
        self._agent, self._tls_files = agent, tls_files
        self._connect().close()  # So that a missing file is raised here.
        # The latest verdict, and when its lease expires.
        self._latest: tuple[Any, float] = (contract.Verdict(), 0.0)
        threading.Thread(target=self._run, args=(shard,), daemon=True).start()

    def allows(self, scope: int, has_fallback: bool) -> bool:
        verdict, expires_at = self._latest
        if verdict.state != contract.STATE_CUT or verdict.shadow or time.monotonic() >= expires_at:
            return True
        covered = scope in verdict.scopes or (
            scope == contract.SCOPE_GROWTH and contract.SCOPE_WRITES in verdict.scopes
        )
        if not covered or (verdict.forecast and not has_fallback):
            return True
        return random.random() >= float(verdict.fraction)

    def _connect(self) -> Any:
        options = [("grpc.enable_http_proxy", 0)]
        if not self._tls_files:
            return grpc.insecure_channel(self._agent, options)
        pems = [Path(name).read_bytes() for name in self._tls_files]  # They may have been renewed.
        return grpc.secure_channel(self._agent, grpc.ssl_channel_credentials(*pems), options)

    def _run(self, shard: str) -> None:
        request = contract.SubscribeRequest(shards=[shard], heartbeat_ms=HEARTBEAT_MS)
        while True:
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
        try:
            while (update := updates.get(timeout=3 * HEARTBEAT_MS / 1000)) is not None:
                if update.unknown_shards:
                    self._latest = (contract.Verdict(), 0.0)
                for verdict in update.verdicts:
                    self._latest = (verdict, time.monotonic() + verdict.lease_ms / 1000)
        except queue.Empty:
            stream.cancel()


def main(host: str, port: str, agent: str, *tls_files: str) -> None:
    guard = Guard(agent, f"{host.lower()}:{port}", tls_files)
    client = redis.Redis(host, int(port), socket_timeout=0.25, decode_responses=True)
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
    if len(sys.argv) not in (4, 5, 7):
        sys.exit(__doc__)
    main(*sys.argv[1:])
