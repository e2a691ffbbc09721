"""Unmodified clients and job queues, with their default settings.

Each program in clients/ uses the server at REDIS_URL, and fails if anything is amiss. It would pass
against Redis itself. To run one class, give its name.
"""

import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

from proxies import ProxyTest
from servers import TIMEOUT

CLIENTS = pathlib.Path(__file__).resolve().with_name("clients")


class ClientTest(ProxyTest):
    def check(self, *command: str | pathlib.Path) -> None:
        for password, database in ("", 0), ("secret", 3):
            with self.subTest(password=password, database=database):
                server, proxy = self.proxied(password=password)
                url = f":{password}@{proxy.address}/{database}" if password else proxy.address
                log = self.folder / f"client-{database}.log"
                client = self.start(list(command), log, REDIS_URL=f"redis://{url}")
                try:
                    client.wait(TIMEOUT)
                finally:
                    self.assertEqual(client.returncode, 0, log.read_text(errors="replace"))
                self.assertEqual(list(server.client.info("keyspace")), [f"db{database}"])
                # A client's own retries could hide these.
                for name in "refused_calls", "unknown_calls", "dropped_clients":
                    self.assertEqual(proxy.metric(f"{name}_total"), 0, name)


class DebianClients(ClientTest):
    def test_redis_py(self) -> None:
        self.check(sys.executable, "-B", CLIENTS / "redis_py.py")

    def test_rq(self) -> None:
        self.check(sys.executable, "-B", CLIENTS / "rq_jobs.py")

    def test_celery(self) -> None:
        self.check(sys.executable, "-B", CLIENTS / "celery_jobs.py")

    def test_sidekiq(self) -> None:
        self.check("sidekiq", "--require", CLIENTS / "sidekiq_jobs.rb")

    def test_phpredis(self) -> None:
        self.check("php", CLIENTS / "phpredis.php")


class NodeClients(ClientTest):
    programs: pathlib.Path

    @classmethod
    def setUpClass(cls) -> None:
        """Installs into a copy, so that nothing is written to the source tree."""
        if not shutil.which("node") or not shutil.which("npm"):
            raise unittest.SkipTest("TEST_SKIPPED: Node.js or npm is not installed")
        cls.programs = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(CLIENTS, cls.programs, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("node_modules"))
        result = subprocess.run(
            ["npm", "ci", "--engine-strict", "--ignore-scripts", "--no-audit", "--prefer-offline",
             "--fetch-retries=0", f"--fetch-timeout={TIMEOUT * 1000}"],
            cwd=cls.programs, capture_output=True, text=True)
        if "EBADENGINE" in result.stderr:
            raise unittest.SkipTest("TEST_SKIPPED: Node.js is older than package.json asks")
        # These two mean that the lock file is wrong, which is no reason to skip.
        if "EUSAGE" in result.stderr or "EINTEGRITY" in result.stderr:
            raise AssertionError(result.stderr)
        if result.returncode != 0:
            raise unittest.SkipTest(f"TEST_SKIPPED: npm cannot fetch the clients: {result.stderr}")

    def test_ioredis(self) -> None:
        self.check("node", self.programs / "ioredis.js")

    def test_node_redis(self) -> None:
        self.check("node", self.programs / "node_redis.js")

    def test_bullmq(self) -> None:
        self.check("node", self.programs / "bullmq_jobs.js")


if __name__ == "__main__":
    unittest.main(verbosity=2)  # Shows the reason for a skip, which CTest looks for.
