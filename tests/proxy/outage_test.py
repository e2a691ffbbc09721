"""What clients meet while the server is stalled, down or wrongly cut."""

import signal
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from precog.v1 import verdicts_pb2 as contract
from precog.v1 import verdicts_pb2_grpc as service

from proxies import Proxy, ProxyTest, info
from resp import Connection, encode
from servers import Redis, eventually

NOT_SENT = "^-LOADING precog: not sent: "


class Outage(ProxyTest):
    def stall(self, server: Redis, proxy: Proxy) -> None:
        eventually(lambda: 'precog_shards{state="ok"} 1' in proxy.metrics())
        server.process.send_signal(signal.SIGSTOP)
        self.addCleanup(server.process.send_signal, signal.SIGCONT)
        eventually(lambda: 'precog_shards{state="cut"} 1' in proxy.metrics())

    def restart(self, server: Redis, *arguments: str) -> None:
        assert isinstance(server.process.args, list)
        server.process = self.start([*server.process.args, *arguments], self.folder / "redis.log")

    def watched(self, *arguments: str) -> tuple[Redis, Proxy]:
        server = self.redis()
        return server, self.proxy("--redis", server.url, *arguments, deadline="500ms")

    def test_calls_wait_out_a_stall_in_order(self) -> None:
        server, proxy = self.watched("--hold", "1m")
        client = self.connect(proxy.address)
        client.call("SET", "n", 0)
        self.stall(server, proxy)
        client.write(encode("INCR", "n") * 2 + encode("GET", "n"))
        proxy.await_metric("held_clients", 1)
        server.process.send_signal(signal.SIGCONT)
        self.assertEqual([client.read() for _ in range(3)], [":1", ":2", b"2"])
        self.assertEqual(proxy.metric("refused_calls_total"), 0)

    def test_of_a_client_that_gave_up_only_deletions_run(self) -> None:
        server, proxy = self.watched("--hold", "1m")
        client = self.connect(proxy.address)
        client.call("SET", "cached", "old")
        self.stall(server, proxy)
        client.write(encode("SET", "n", b"x" * 1_000_000) + encode("DEL", "cached"))
        newcomer = self.connect(proxy.address)
        newcomer.send("INCR", "n")
        proxy.await_metric("held_clients", 2)
        for each in client, newcomer:
            each.close()
        proxy.await_metric("clients", 0)
        server.process.send_signal(signal.SIGCONT)
        eventually(lambda: not server.client.exists("cached"))
        self.assertIsNone(server.client.get("n"))

    def test_a_longer_stall_refuses_calls_and_whole_transactions(self) -> None:
        server, proxy = self.watched("--hold", "100ms")
        client = self.connect(proxy.address)
        client.call("SET", "cached", "old")
        self.stall(server, proxy)
        self.assertRegex(client.call("INCR", "n"), NOT_SENT + "stall")
        self.assertRegex(client.call("SET", "n", b"x" * 1_000_000), NOT_SENT)
        self.assertEqual(client.call("MULTI"), "+OK")
        self.assertRegex(client.call("DEL", "other"), NOT_SENT)
        self.assertRegex(client.call("EXEC"), "^-EXECABORT")
        self.assertRegex(client.call("DEL", "cached"), "^-UNKNOWN precog: ")
        server.process.send_signal(signal.SIGCONT)
        eventually(lambda: bool(client.call("GET", "cached") == "$-1"))
        self.assertIsNone(server.client.get("n"))

    def test_a_client_keeps_its_login_and_database_through_a_restart(self) -> None:
        server, proxy = self.proxied("--hold", "1m", password="secret")
        writer, worker, subscriber = (self.connect(proxy.address) for _ in range(3))
        for client in writer, worker, subscriber:
            self.assertEqual(client.pipeline("AUTH secret", "SELECT 4"), ["+OK", "+OK"])
        subscriber.call("SUBSCRIBE", "news")
        worker.send("BRPOP", "jobs", 0)
        eventually(lambda: info(server, "blocked_clients") == 1)
        server.process.kill()
        self.assertEqual(subscriber.rest(), b"")
        proxy.await_metric("server_connections", 0)
        writer.send("RPUSH", "jobs", "one")
        proxy.await_metric("held_clients", 2)
        self.restart(server)
        self.assertEqual(writer.read(), ":1")
        self.assertEqual(worker.read(), ["*", b"jobs", b"one"])

    def abandon_deletion(self, server: Redis, proxy: Proxy) -> Connection:
        """Kills the server, with the key `cached` saved, and returns a client that stays."""
        server.client.set("cached", "old")
        server.client.save()
        deleter, other = self.connect(proxy.address), self.connect(proxy.address)
        for client in deleter, other:
            client.call("PING")
        server.process.kill()
        proxy.await_metric("server_connections", 0)
        deleter.send("DEL", "cached")
        proxy.await_metric("held_clients", 1)
        deleter.close()
        proxy.await_metric("unknown_calls_total", 1)
        return other

    def test_a_late_deletion_outlasts_refusals(self) -> None:
        server, proxy = self.proxied("--hold", "1m", "--agent", self.address())
        reader = self.abandon_deletion(server, proxy)
        self.restart(server, "--min-replicas-to-write", "1")
        eventually(lambda: bool(reader.call("GET", "cached") == b"old"))
        server.client.config_set("min-replicas-to-write", 0)
        eventually(lambda: bool(reader.call("GET", "cached") == "$-1"))

    def test_a_late_deletion_goes_before_later_writes(self) -> None:
        server, proxy = self.proxied("--hold", "1m")
        writer = self.abandon_deletion(server, proxy)
        writer.send("EVAL", "return redis.call('SET', 'cached', 'new', 'GET')", 0)
        proxy.await_metric("held_clients", 1)
        self.restart(server)
        self.assertEqual(writer.read(), "$-1")

    def test_a_pipeline_of_which_a_part_has_run_is_not_invited_back(self) -> None:
        server, proxy = self.proxied("--hold", "50ms")
        client = self.connect(proxy.address)
        client.write(encode("INCR", "n") + encode("BLPOP", "jobs", 0))
        eventually(lambda: info(server, "blocked_clients") == 1)
        server.process.kill()
        self.assertEqual(client.read(), ":1")
        self.assertRegex(client.read(), "^-TRYAGAIN precog: not sent: ")

    def test_a_write_in_flight_is_unknown_and_a_read_is_sent_again(self) -> None:
        server, proxy = self.proxied()
        client = self.connect(proxy.address)
        client.call("SET", "n", 0)
        server.client.execute_command("CLIENT PAUSE 60000 WRITE")
        client.write(encode("INCR", "n") + encode("GET", "n"))
        eventually(lambda: [each for each in server.client.client_list() if each["cmd"] == "incr"])
        (paused,) = [each for each in server.client.client_list() if each["cmd"] == "incr"]
        server.client.client_kill_filter(_id=paused["id"])
        server.client.execute_command("CLIENT UNPAUSE")
        self.assertRegex(client.read(), "^-UNKNOWN precog: ")
        self.assertEqual(client.read(), b"0")

    def test_it_starts_without_a_server_and_says_why_it_refuses(self) -> None:
        proxy = self.proxy("--redis", self.address(), "--hold", "50ms")
        client = self.connect(proxy.address)
        for reply in client.pipeline("SET a 1", "GET a"):
            self.assertRegex(reply, NOT_SENT + "Connection refused")

    def lying_agent(self, shard: str) -> str:
        cut = contract.Verdict(shard=shard, state=contract.STATE_CUT, fraction=1, cause="down",
                               scopes=[contract.SCOPE_READS, contract.SCOPE_WRITES], lease_ms=2000)

        class Agent:
            def Subscribe(self, _request: Any, context: Any) -> Iterator[Any]:
                while context.is_active():
                    yield contract.Update(verdicts=[cut], snapshot=True)
                    time.sleep(0.1)

        agent = grpc.server(ThreadPoolExecutor(2))
        service.add_VerdictsServicer_to_server(Agent(), agent)
        address = f"127.0.0.1:{agent.add_insecure_port('127.0.0.1:0')}"
        agent.start()
        self.addCleanup(agent.stop, 0)
        return address

    def test_a_wrong_cut_is_overruled_by_a_client_that_only_writes(self) -> None:
        server = self.redis()
        for rules in "+@all", "+incr":
            server.client.execute_command("ACL SETUSER ann reset on >a ~n", rules)
            server.client.delete("n")
            proxy = self.proxy("--redis", server.url, "--agent", self.lying_agent(server.name),
                               "--hold", "1m")
            eventually(lambda: 'precog_shards{state="cut"} 1' in proxy.metrics())
            client = self.connect(proxy.address)
            self.assertEqual(client.pipeline("AUTH ann a", "INCR n", "INCR n"), ["+OK", ":1", ":2"])
            self.assertIn('precog_shards{state="cut"} 1', proxy.metrics())

    def test_a_server_that_refuses_writes_answers_for_itself(self) -> None:
        server, proxy = self.watched("--hold", "0ms")
        server.client.config_set("min-replicas-to-write", 1)
        eventually(lambda: 'precog_shards{state="cut"} 1' in proxy.metrics())
        client = self.connect(proxy.address)
        self.assertRegex(client.call("SET", "a", 1), "^-NOREPLICAS")
        self.assertEqual(client.pipeline("MULTI", "EXISTS a", "EXEC", "PUBLISH news hello"),
                         ["+OK", "+QUEUED", ["*", ":0"], ":0"])

    def test_it_serves_without_its_agent(self) -> None:
        _, proxy = self.proxied("--agent", self.address())
        self.assertEqual(self.connect(proxy.address).call("INCR", "n"), ":1")


if __name__ == "__main__":
    unittest.main()
