"""Real proxies in front of real servers."""

import pathlib
import re
import ssl
import subprocess
from dataclasses import dataclass

from resp import Connection
from servers import BUILD, TIMEOUT, Redis, ServerTest, eventually, get


@dataclass
class Proxy:
    address: str
    http: str
    process: subprocess.Popen[bytes]
    log: pathlib.Path

    def metrics(self) -> str:
        return get(f"http://{self.http}/metrics")[1]

    def metric(self, name: str) -> float:
        """Summed over the listeners."""
        values = re.findall(rf"^precog_proxy_{name}(?:{{.*}})? (\S+)$", self.metrics(), re.M)
        assert values, name
        return sum(map(float, values))

    def await_metric(self, name: str, value: float) -> None:
        eventually(lambda: self.metric(name) == value)


class ProxyTest(ServerTest):
    def proxy(self, *arguments: str, listen: str | None = None, deadline: str = "30s") -> Proxy:
        """The default deadline is so long that the machine's own noise causes no cut. An empty
        `listen` leaves the address to a configuration file."""
        listen = self.address() if listen is None else listen
        http = self.address()
        log = self.folder / f"proxy-{http}.log"
        command = [BUILD / "precog", "proxy", "--http", http, "--deadline", deadline, *arguments]
        process = self.start(command + (["--listen", listen] if listen else []), log)
        proxy = Proxy(listen, http, process, log)
        self.addCleanup(self.stop_proxy, proxy)
        eventually(lambda: get(f"http://{http}/healthz")[0] == 200 or process.poll() is not None)
        self.assertIsNone(process.poll(), log.read_text())
        return proxy

    def stop_proxy(self, proxy: Proxy) -> None:
        """A sanitizer's report shows in the exit status."""
        proxy.process.terminate()
        self.assertEqual(proxy.process.wait(TIMEOUT), 0, proxy.log.read_text(errors="replace"))

    def proxied(self, *arguments: str, password: str = "") -> tuple[Redis, Proxy]:
        server = self.redis("--enable-debug-command", "yes", "--maxmemory", "0", password=password)
        return server, self.proxy("--redis", server.url, *arguments)

    def connect(self, address: str, tls: ssl.SSLContext | None = None) -> Connection:
        connection = Connection(address, tls)
        self.addCleanup(connection.close)
        return connection


def info(server: Redis, field: str) -> int:
    return int(server.client.info()[field])
