"""Alerts, to a real Alertmanager and to webhooks that behave and that do not."""

import http.server
import json
import signal
import ssl
import subprocess
import threading
import unittest
from typing import Any

from servers import BUILD, HOSTILE, HOSTILE_SHOWN, Redis, ServerTest, eventually, get


class Webhook(http.server.ThreadingHTTPServer):
    def __init__(self, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), Receiver)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hook/s3cret?a=b+c"
        self.statuses: list[int | None] = []  # For the next requests. None never answers.
        self.requests: list[tuple[str, str | None]] = []
        self.accepted: list[Any] = []
        self.closing = threading.Event()

    def await_text(self, text: str) -> str:
        return str(eventually(
            lambda: next((body["text"] for body in self.accepted if text in body["text"]), None)))


class Receiver(http.server.BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status is None:
            self.server.closing.wait()
            return
        if status < 300:
            self.server.accepted.append(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


class Delivery(ServerTest):
    def webhook(self, tls: ssl.SSLContext | None = None) -> Webhook:
        webhook = self.enterContext(Webhook(tls))
        threading.Thread(target=webhook.serve_forever, args=(0.05,)).start()
        self.addCleanup(webhook.shutdown)
        self.addCleanup(webhook.closing.set)
        return webhook

    def alertmanager(self, address: str, receiver: Webhook) -> None:
        configuration = self.folder / "alertmanager.yml"
        configuration.write_text(json.dumps({
            "route": {"receiver": "test", "group_wait": "100ms", "group_interval": "200ms"},
            "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}]}))
        self.start(["prometheus-alertmanager", f"--config.file={configuration}",
                    f"--storage.path={self.folder}", f"--web.listen-address={address}",
                    "--cluster.listen-address="], self.folder / "alertmanager.log")

    @staticmethod
    def refuse_writes(server: Redis, refuse: bool = True) -> None:
        server.client.config_set("min-replicas-to-write", int(refuse))

    def test_alertmanager_gets_the_alert_though_it_starts_late_and_a_webhook_hangs(self) -> None:
        server, address = self.redis(socket_name=HOSTILE), self.address()
        receiver, hanging = self.webhook(), self.webhook()
        hanging.statuses = [None] * 100
        agent = self.agent("--redis", server.url, "--alertmanager", address, "--alert-hold", "1s",
                           "--webhook", hanging.url)
        self.refuse_writes(server)
        agent.await_metric('destinations_failing{destination="alertmanager"} 1')
        self.alertmanager(address, receiver)

        [alert] = eventually(lambda: receiver.accepted)[0]["alerts"]
        self.assertEqual(alert["status"], "firing")
        self.assertEqual(alert["labels"]["alertname"], "PrecogShardCut")
        self.assertEqual(alert["labels"]["shard"], f"unix:{self.folder}/{HOSTILE_SHOWN}")
        self.assertEqual(alert["annotations"]["cause"], "too_few_replicas")

        self.refuse_writes(server, False)
        eventually(lambda: bool(receiver.accepted[-1]["status"] == "resolved"))
        self.assertEqual(json.loads(get(f"http://{address}/api/v2/alerts")[1]), [])
        agent.await_metric('destinations_failing{destination="alertmanager"} 0')
        agent.await_metric('destinations_failing{destination="webhook"} 1')
        self.assertIn("no answer in time", agent.log.read_text(errors="replace"))

    def test_a_webhook_is_retried_and_sees_a_hostile_name_as_text(self) -> None:
        server, webhook = self.redis(socket_name=HOSTILE), self.webhook()
        webhook.statuses = [302]
        agent = self.agent("--redis", server.url, "--alert-hold", "1s", "--shadow",
                           PRECOG_WEBHOOK=webhook.url.replace("//", "//me:s3cret@") + "\n")
        self.refuse_writes(server)
        text = webhook.await_text("WOULD CUT (not enforced)")
        self.assertIn("&lt;!here&gt;@\u200ball&amp;", text)
        self.assertNotRegex(text, "[<>\x1b]|\nCUT")
        self.refuse_writes(server, False)
        webhook.await_text("RECOVERED")
        self.assertEqual(set(webhook.requests), {("/hook/s3cret?a=b+c", "Basic bWU6czNjcmV0")})
        agent.await_metric('precog_alert_failures_total{destination="webhook"} 1')
        output = agent.log.read_text(errors="replace") + agent.metrics()
        self.assertIn("status is 302", output)
        self.assertNotIn("s3cret", output + get(agent.url + "/data/fleet")[1])

    def test_a_reload_resends_active_alerts_from_a_hung_webhook_to_the_new_one(self) -> None:
        server, hanging, working = self.redis(), self.webhook(), self.webhook()
        hanging.statuses = [None] * 100
        file = self.folder / "precog.toml"
        file.write_text(f'webhook = "{hanging.url}"')
        agent = self.agent("--redis", server.url, "--config", str(file))
        self.refuse_writes(server)
        eventually(lambda: hanging.requests)

        file.write_text('webhook = "hooks.example/s3cret"')
        check = subprocess.run([BUILD / "precog", "agent", "--redis", server.url, "--check",
                                "--config", file], capture_output=True, text=True)
        self.assertIn("must begin with https://", check.stderr)
        agent.process.send_signal(signal.SIGHUP)
        eventually(lambda: "must begin with https://" in agent.log.read_text())

        file.write_text(f'webhook = "{working.url}"')
        agent.process.send_signal(signal.SIGHUP)
        working.await_text(f"\nCUT: {server.name}")
        agent.await_metric('destinations_failing{destination="webhook"} 0')
        self.assertNotIn("s3cret", check.stdout + check.stderr + agent.log.read_text())

    def test_https_is_verified(self) -> None:
        certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        "/CN=test", "-addext", "subjectAltName=DNS:localhost", "-out", certificate,
                        "-keyout", key], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        server, webhook = self.redis(), self.webhook(tls)
        self.refuse_writes(server)
        named = webhook.url.replace("127.0.0.1", "localhost")
        trust = {"SSL_CERT_FILE": str(certificate)}
        for url, reason in [(named, "self-signed"), (webhook.url, "mismatch")]:
            environment = trust if reason == "mismatch" else {}
            agent = self.agent("--redis", server.url, "--webhook", url, **environment)
            eventually(lambda: reason in agent.log.read_text())
            self.stop(agent)
        self.assertEqual(webhook.requests, [])
        self.agent("--redis", server.url, "--webhook", named, **trust)
        webhook.await_text(f"\nCUT: {server.name}")


if __name__ == "__main__":
    unittest.main()
