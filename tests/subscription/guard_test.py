"""The Python example against a real Redis, and an agent that says whatever a test wants."""

import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import redis  # type: ignore[import]
from guard import PROBE_AFTER, Guard
from precog.v1 import verdicts_pb2 as contract
from precog.v1 import verdicts_pb2_grpc as service
from servers import ServerTest, eventually


class Overruling(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.redis()
        self.verdict = contract.Verdict()
        agent = grpc.server(ThreadPoolExecutor(4))
        service.add_VerdictsServicer_to_server(self, agent)
        port = agent.add_insecure_port("127.0.0.1:0")
        agent.start()
        self.addCleanup(agent.stop, 0)
        prober = redis.Redis.from_url(f"redis://{self.server.url}", socket_timeout=5)
        self.guard = Guard(self.server.name, prober, f"127.0.0.1:{port}")

    def Subscribe(self, request: Any, context: Any) -> Iterator[Any]:
        while context.is_active():
            yield contract.Update(verdicts=[self.verdict])
            time.sleep(0.05)

    def cut_writes(self, cause: str) -> None:
        self.verdict = contract.Verdict(state=contract.STATE_CUT, scopes=[contract.SCOPE_WRITES],
                                        fraction=1, cause=cause, lease_ms=2000)
        eventually(lambda: not self.may_write())

    def may_write(self) -> bool:
        return bool(self.guard.allows(contract.SCOPE_GROWTH, has_fallback=False))

    def stays_cut(self) -> bool:
        """A pause of this process rightly ends a cut, so callers try again."""
        until = time.monotonic() + PROBE_AFTER + 0.6
        while time.monotonic() < until and not self.may_write():
            time.sleep(0.02)
        return time.monotonic() >= until

    def test_a_writer_overrules_a_cut_only_while_it_is_wrong(self) -> None:
        self.cut_writes("too_few_replicas")
        eventually(lambda: self.may_write() and "cmdstat_setrange" in
                   self.server.client.info("commandstats"))
        self.assertEqual(self.server.client.dbsize(), 0)
        self.server.client.config_set("min-replicas-to-write", 1)
        eventually(self.stays_cut)

    def test_an_accepted_write_does_not_overrule_deposed(self) -> None:
        self.cut_writes("stall")
        eventually(self.may_write)
        self.cut_writes("deposed")
        eventually(self.stays_cut)


if __name__ == "__main__":
    unittest.main()
