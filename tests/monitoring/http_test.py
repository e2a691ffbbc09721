"""The metrics, the health checks and the server's limits."""

import re
import signal
import socket
import subprocess
import time
import unittest

from servers import (
    BUILD, HOSTILE, HOSTILE_SHOWN, SOURCE, TIMEOUT, Agent, ServerTest, eventually, get)


class Http(ServerTest):
    def connect(self, agent: Agent) -> socket.socket:
        host, _, port = agent.http.partition(":")
        return self.enterContext(socket.create_connection((host, int(port)), TIMEOUT))

    def request(self, agent: Agent, request: str) -> str:
        with self.connect(agent) as connection:
            connection.sendall(request.encode())
            return connection.makefile("rb").read().decode()

    def test_metrics_pass_promtool_and_are_those_of_the_rules_and_the_manual(self) -> None:
        frozen = self.redis(socket_name=HOSTILE)
        agent = self.agent("--redis", frozen.url, deadline="500ms")
        agent.await_metric("precog_memory_limit_bytes{")
        frozen.process.send_signal(signal.SIGSTOP)
        eventually(lambda: re.search(r'precog_right_cuts_total.*"true"} [1-9]', agent.metrics()))

        metrics = agent.metrics()
        subprocess.run(["promtool", "check", "metrics"], input=metrics.encode(), check=True)
        shown = HOSTILE_SHOWN.replace("\\", "\\\\").replace('"', '\\"')
        self.assertIn(f'{shown}",state="cut",cause="stall"}} 1', metrics)
        self.assertRegex(metrics, r'precog_probe_duration_seconds_count\{.*\} [1-9]')

        served = set(re.findall(r"# TYPE (\w+)", metrics))
        rules = (SOURCE / "packaging/prometheus/rules.yml").read_text()
        self.assertLessEqual(set(re.findall(r"precog_\w+", rules)), served)
        for name, labels in re.findall(r"(precog_\w+)\{(\w+=\"\w+\")", rules):
            self.assertIn(labels, metrics, name)
        manual = (SOURCE / "docs/monitoring.md").read_text()
        self.assertEqual(set(re.findall(r"precog_\w+", manual)), served)

    def test_a_failed_shard_leaves_the_agent_live_and_ready(self) -> None:
        agent = self.agent("--redis", self.address())
        agent.await_state("blind")
        for path in ("/healthz", "/readyz"):
            eventually(lambda: get(agent.url + path) == (200, "ok\n"))

    def test_it_only_reads_and_refuses_what_is_too_large(self) -> None:
        agent = self.agent("--redis", self.address())
        page = self.request(agent, "GET / HTTP/1.1\r\n\r\n")
        self.assertIn("Content-Security-Policy: default-src 'none'", page)
        self.assertTrue(page.endswith("</html>\n"))
        self.assertTrue(self.request(agent, "HEAD / HTTP/1.1\r\n\r\n").endswith("\r\n\r\n"))
        for status, request in [
                (405, "POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"),
                (404, "GET /../../etc/passwd HTTP/1.1\r\n\r\n"),
                (400, "nonsense\r\n\r\n"),
                (414, f"GET /{'a' * 9000} HTTP/1.1\r\n\r\n"),
                (431, "GET / HTTP/1.1\r\n" + "A: b\r\n" * 4000 + "\r\n"),
                (200, f"GET / HTTP/1.1\r\nRange: bytes=0-1{',0-1' * 2000}\r\n\r\n"),
                (200, "GET /data/fleet?find=%ff%00&offset=-1&state=%0a HTTP/1.1\r\n\r\n")]:
            self.assertEqual(self.request(agent, request)[:12], f"HTTP/1.1 {status}", request[:40])

    def test_a_refusal_reaches_a_client_that_is_still_sending(self) -> None:
        with self.connect(self.agent("--redis", self.address())) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 3000)
            self.assertEqual(connection.makefile("rb").read()[:12], b"HTTP/1.1 431")
            for _ in range(20):
                connection.sendall(b"A: b\r\n")  # Raises once the server has reset it.
                time.sleep(0.005)

    def test_idle_clients_block_neither_requests_nor_verdicts(self) -> None:
        server = self.redis()
        agent = self.agent("--redis", server.url)
        agent.await_state("ok")
        idle = [self.connect(agent) for _ in range(200)]
        idle[-1].sendall(b"GET /metrics HTT")
        server.process.kill()
        agent.await_state("cut")
        self.assertEqual(idle[0].recv(1), b"")
        self.assertEqual(idle[-1].recv(1), b"")

    def test_a_reload_starts_the_server_with_current_verdicts_and_drops_a_shard(self) -> None:
        staying, leaving, address = self.redis(), self.redis(), self.address()
        file, log = self.folder / "precog.toml", self.folder / "log"
        file.write_text(f'redis = ["{staying.url}", "{leaving.url}"]')
        listen = self.address()
        process = self.start([BUILD / "precog", "agent", "--config", file, "--listen", listen,
                              "--deadline", "30s"], log)
        agent = Agent(listen, address, process, log)
        self.addCleanup(self.stop, agent)
        eventually(lambda: len(re.findall(r"\d ok\n", log.read_text())) >= 2)

        file.write_text(f'{file.read_text()}\nhttp = "{address}"')
        process.send_signal(signal.SIGHUP)
        agent.await_state("ok", 2)
        file.write_text(f'redis = ["{staying.url}"]\nhttp = "{address}"')
        process.send_signal(signal.SIGHUP)
        agent.await_state("ok", 1)
        self.assertNotIn(leaving.name, agent.metrics())

    def test_a_second_agent_cannot_share_the_port(self) -> None:
        first = self.agent("--redis", self.address())
        for address, reason in [(first.http, "in use"), ("localhost", "give a port")]:
            second = subprocess.run(
                [BUILD / "precog", "agent", "--redis", self.address(), "--listen", self.address(),
                 "--http", address], capture_output=True, text=True, timeout=TIMEOUT)
            self.assertNotEqual(second.returncode, 0)
            self.assertRegex(second.stderr, f"--http: .*{reason}")


if __name__ == "__main__":
    unittest.main()
