"""Guards redis-py with precog's verdicts, and reads one key ten times a second.

usage: guard.py REDIS_HOST REDIS_PORT AGENT
It needs the modules that protoc makes from verdicts.proto: see docs/other-languages.md.
"""

import queue
import random
import sys
import threading
import time
from typing import Any

import grpc
import redis  # type: ignore[import]
from precog.v1 import verdicts_pb2 as contract
from precog.v1 import verdicts_pb2_grpc as service

HEARTBEAT_MS = 250


class Guard:
    """Follows the verdicts on one shard."""

    def __init__(self, agent: str, shard: str) -> None:
        self._latest: tuple[Any, float] = (contract.Verdict(), 0.0)  # And when it lapses.
        threading.Thread(target=self._run, args=(agent, shard), daemon=True).start()

    def allows(self, scope: int, has_fallback: bool) -> bool:
        verdict, lapses_at = self._latest
        if verdict.state != contract.STATE_CUT or verdict.shadow or time.monotonic() >= lapses_at:
            return True
        covered = scope in verdict.scopes or (
            scope == contract.SCOPE_GROWTH and contract.SCOPE_WRITES in verdict.scopes
        )
        if not covered or (verdict.forecast and not has_fallback):
            return True
        return random.random() >= float(verdict.fraction)

    def _run(self, agent: str, shard: str) -> None:
        request = contract.SubscribeRequest(shards=[shard], heartbeat_ms=HEARTBEAT_MS)
        while True:
            with grpc.insecure_channel(agent, [("grpc.enable_http_proxy", 0)]) as channel:
                self._follow(service.VerdictsStub(channel).Subscribe(request))
            self._latest = (contract.Verdict(), 0.0)
            time.sleep(random.uniform(0.1, 1.0))

    def _follow(self, stream: Any) -> None:
        """Returns when the stream ends or falls silent."""
        updates: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def read() -> None:
            try:
                for update in stream:
                    updates.put(update)
            except grpc.RpcError:
                pass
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


def main(host: str, port: str, agent: str) -> None:
    guard = Guard(agent, f"{host.lower()}:{port}")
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
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
