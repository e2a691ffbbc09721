"""Addresses, TLS, the configuration file, signals and metrics."""

import re
import signal
import ssl
import subprocess
import unittest

from proxies import Proxy, ProxyTest, info
from resp import encode
from servers import BUILD, SOURCE, TIMEOUT, eventually


class Running(ProxyTest):
    def certificate(self, name: str) -> tuple[str, str]:
        """Self-signed, so it is its own authority."""
        files = str(self.folder / f"{name}.crt"), str(self.folder / f"{name}.key")
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-noenc", "-subj", f"/CN={name}", "-addext",
                        "subjectAltName=DNS:localhost,IP:127.0.0.1", "-out", files[0], "-keyout",
                        files[1]], check=True, capture_output=True)
        return files

    def reload(self, proxy: Proxy, outcome: str) -> None:
        before = proxy.log.read_text().count(outcome)
        proxy.process.send_signal(signal.SIGHUP)
        eventually(lambda: proxy.log.read_text().count(outcome) > before)

    def test_tls_on_both_sides_with_client_certificates(self) -> None:
        (cert, key), (own_cert, own_key) = self.certificate("server"), self.certificate("client")
        secure = self.address()
        self.redis("--tls-port", secure.partition(":")[2], "--tls-cert-file", cert,
                   "--tls-key-file", key, "--tls-ca-cert-file", cert)
        proxy = self.proxy("--redis", f"rediss://{secure}", "--redis-ca", cert, "--redis-cert",
                           cert,
                           "--redis-key", key, "--tls-cert", cert, "--tls-key", key, "--tls-ca",
                           own_cert)
        context = ssl.create_default_context(cafile=cert)
        with self.assertRaises((ssl.SSLError, ConnectionError, EOFError)):
            self.connect(proxy.address, context).call("PING")
        context.load_cert_chain(own_cert, own_key)
        client = self.connect(proxy.address, context)
        for size in 1, 16384, 300_000, 5_000_000:
            value = bytes(range(256)) * (size // 256) + b"x" * (size % 256)
            client.write(encode("SET", "a", value) + encode("GET", "a") * 3)
            self.assertEqual([client.read() for _ in range(4)], ["+OK", value, value, value])

    def test_a_server_that_cannot_be_verified_gets_no_call(self) -> None:
        cert, key = self.certificate("server")
        secure = self.address()
        self.redis("--tls-port", secure.partition(":")[2], "--tls-cert-file", cert,
                   "--tls-key-file", key, "--tls-auth-clients", "no")
        proxy = self.proxy("--redis", f"rediss://{secure}", "--hold", "50ms")
        eventually(lambda: "not sent: TLS failed: self" in self.connect(proxy.address).call("PING"))

    def test_unix_sockets_on_both_sides(self) -> None:
        server = self.redis(socket_name=b"redis.sock")
        proxy = self.proxy("--redis", server.url, listen=str(self.folder / "proxy.sock"))
        client = self.connect(proxy.address)
        self.assertEqual(client.call("SET", "a", b"x" * 3_000_000), "+OK")
        self.assertEqual(len(client.call("GET", "a")), 3_000_000)

    def test_listeners_come_and_go_with_the_file(self) -> None:
        first, second = self.redis(), self.redis()
        first.client.set("name", "first")
        second.client.set("name", "second")
        kept, moved, added = self.address(), self.address(), self.address()
        file = self.folder / "proxy.toml"

        def write(*listeners: tuple[str, str]) -> None:
            sections = [f'[[listener]]\nlisten = "{at}"\nredis = "{url}"\n'
                        for at, url in listeners]
            file.write_text('hold = "1s"\n' + "".join(sections))

        write((kept, first.url), (moved, first.url))
        proxy = self.proxy("--config", str(file), listen="")
        staying, leaving = self.connect(kept), self.connect(moved)
        self.assertEqual([each.call("GET", "name") for each in (staying, leaving)], [b"first"] * 2)

        write((kept, second.url), (first.name, second.url))
        self.reload(proxy, "the old configuration stays in force: cannot listen")
        self.assertEqual(leaving.call("GET", "name"), b"first")

        write((kept, first.url), (moved, second.url), (added, second.url))
        self.reload(proxy, "reloaded the configuration")
        self.assertEqual(leaving.rest(), b"")
        self.assertEqual(staying.call("GET", "name"), b"first")
        for address in moved, added:
            self.assertEqual(self.connect(address).call("GET", "name"), b"second")

        write((kept, first.url))
        self.reload(proxy, "reloaded the configuration")
        self.assertRaises(ConnectionError, self.connect, added)

    def test_calls_in_flight_finish_after_sigterm(self) -> None:
        server, proxy = self.proxied()
        idle, worker, writer, subscriber = (self.connect(proxy.address) for _ in range(4))
        idle.call("PING")
        subscriber.call("SUBSCRIBE", "news")
        worker.send("BRPOP", "jobs", 0)
        writer.pipeline("MULTI", "RPUSH jobs one")
        eventually(lambda: info(server, "blocked_clients") == 1)
        proxy.process.terminate()
        self.assertEqual((idle.rest(), subscriber.rest()), (b"", b""))
        self.assertEqual(writer.call("EXEC"), ["*", ":1"])
        self.assertEqual(worker.read(), ["*", b"jobs", b"one"])
        self.assertEqual(proxy.process.wait(TIMEOUT), 0)

    def test_options_that_cannot_work_are_refused_with_the_cause(self) -> None:
        file = self.folder / "proxy.toml"
        file.write_text('[[listener]]\nredis = "db"\nlisen = "6380"\n')
        for arguments, cause in [
                (list[str](), "give --redis"),
                (["--redis", "db", "--listen", "0.0.0.0:6380"], "--insecure"),
                (["--redis", "localhost:6380"], "forward to itself"),
                (["--redis", "db", "--tls-key", "key"], "--tls-cert and --tls-key"),
                (["--redis", "db", "--listen", "redis://:hush@localhost"], "has no password"),
                (["--redis", "db", "--agent", "far"], "--agent-ca"),
                (["--config", str(file)], "line 3.*the nearest is listen")]:
            result = subprocess.run([BUILD / "precog", "proxy", "--check", *arguments],
                                    capture_output=True, text=True, timeout=TIMEOUT)
            self.assertNotEqual(result.returncode, 0)
            self.assertRegex(result.stderr, cause)
            self.assertNotIn("hush", result.stderr)

    def test_metrics_count_calls_and_are_those_of_the_manual(self) -> None:
        _, proxy = self.proxied("--threads", "2")
        for _ in range(4):
            self.connect(proxy.address).pipeline("SET a 1", "GET a", "BLPOP none 0.01")
        proxy.await_metric("calls_total", 12)
        proxy.await_metric("call_seconds_count", 8)
        proxy.await_metric("clients", 4)
        subprocess.run(["promtool", "check", "metrics"], input=proxy.metrics(), text=True,
                       check=True)
        manual = (SOURCE / "docs/proxy.md").read_text()
        self.assertEqual(set(re.findall(r"# TYPE (precog_proxy_\w+)", proxy.metrics())),
                         set(re.findall(r"`(precog_proxy_\w+)`", manual)))


if __name__ == "__main__":
    unittest.main()
