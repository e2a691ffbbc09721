"""Real servers on loopback, each ended with the test that started it."""

import os
import pathlib
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import redis  # type: ignore[import]

BUILD = pathlib.Path(os.environ["PRECOG_BUILD"])
SOURCE = pathlib.Path(__file__).parents[2]
TIMEOUT = 60  # Seconds.

# Markup, mentions, an escape sequence and invalid UTF-8, and how all that is to be shown.
HOSTILE = b'<img src=x onerror=pwned()><!here>@all&"\\\n\x1b[2J\xff'
HOSTILE_SHOWN = r'<img src=x onerror=pwned()><!here>@all&"\\x0a\x1b[2J\xff'

T = TypeVar("T")


def eventually(attempt: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + TIMEOUT
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise AssertionError("it did not happen in time")
        time.sleep(0.05)
    return result


def get(url: str) -> tuple[int, str]:
    """The status and the body. The status is 0 when nothing listens."""
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=TIMEOUT) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


@dataclass
class Redis:
    url: str
    process: subprocess.Popen[bytes]
    client: Any

    @property
    def name(self) -> str:
        return self.url.rpartition("@")[2]


@dataclass
class Agent:
    listen: str
    http: str
    process: subprocess.Popen[bytes]
    log: pathlib.Path

    @property
    def url(self) -> str:
        return f"http://{self.http}"

    def metrics(self) -> str:
        return get(self.url + "/metrics")[1]

    def await_metric(self, text: str) -> None:
        eventually(lambda: text in self.metrics())

    def await_state(self, state: str, shards: int = 1) -> None:
        self.await_metric(f'precog_shards{{state="{state}"}} {shards}\n')


class ServerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))

    def address(self) -> str:
        """A free port. It stays reserved until the test ends, yet a server may listen on it."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{holder.getsockname()[1]}"

    def start(self, command: list[Any], log: pathlib.Path,
              **environment: str) -> subprocess.Popen[bytes]:
        with open(log, "ab") as output:
            process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], stdout=output,
                                       stderr=output, env=os.environ | environment, cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def redis(self, *arguments: str, password: str = "", socket_name: bytes = b"") -> Redis:
        address = self.address()
        port = address.partition(":")[2]
        command: list[Any] = [os.environ.get("PRECOG_REDIS_SERVER", "redis-server"), "--bind",
                              "127.0.0.1", "--port", port, "--save", "", "--maxmemory", "64mb",
                              "--requirepass", password]
        command += ["--io-threads", os.environ.get("PRECOG_REDIS_IO_THREADS", "1")]
        url = f"redis://:{password}@{address}" if password else address
        if socket_name:
            path = bytes(self.folder) + b"/" + socket_name
            command += ["--unixsocket", path]
            url = "unix://" + urllib.parse.quote(path)
        process = self.start(command + list(arguments), self.folder / "redis.log")
        client = redis.Redis("127.0.0.1", int(port), password=password or None)
        self.addCleanup(client.connection_pool.disconnect)

        def answers() -> bool:
            try:
                return bool(client.ping())
            except redis.ConnectionError:
                return False

        eventually(answers)
        return Redis(url, process, client)

    def agent(self, *arguments: str, deadline: str = "30s", **environment: str) -> Agent:
        """The default deadline is so long that the machine's own noise causes no cut."""
        listen, http = self.address(), self.address()
        log = self.folder / f"agent-{http}.log"
        process = self.start([BUILD / "precog", "agent", "--listen", listen, "--http", http,
                              "--deadline", deadline, *arguments], log, **environment)
        agent = Agent(listen, http, process, log)
        self.addCleanup(self.stop, agent)
        eventually(lambda: get(agent.url + "/healthz")[0] == 200 or process.poll() is not None)
        return agent

    def stop(self, agent: Agent) -> None:
        """A sanitizer's report shows in the exit status."""
        agent.process.terminate()
        self.assertEqual(agent.process.wait(TIMEOUT), 0, agent.log.read_text(errors="replace"))
