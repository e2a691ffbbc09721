"""Who may give an agent orders, and whose agent a client obeys, among several users."""

import subprocess
import sys
from typing import Any

import isolated
from servers import BUILD, SOURCE, TIMEOUT, ServerTest, eventually

AGENT_USER, OTHER_USER = 61001, 61002
PRECOG = BUILD / "precog"
CLIENT = BUILD / "default_client"


def as_user(user: int, *groups: int) -> list[Any]:
    """The one capability lets it run programs in a build folder that only root may enter."""
    return ["setpriv", f"--reuid={user}", f"--regid={user}",
            f"--groups={','.join(map(str, [user, *groups]))}", "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search", "--pdeathsig=KILL"]


def run(*command: Any) -> tuple[int, str]:
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    return done.returncode, done.stdout + done.stderr


class Trust(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.shard = self.redis().name

    def start_agent(self, user: int, listen: str = "127.0.0.1:6479", dial: str = "") -> None:
        self.start([*as_user(user), PRECOG, "agent", "--redis", self.shard, "--listen", listen,
                    "--insecure"], self.folder / "agent.log")
        eventually(lambda: "primary" in run(PRECOG, "status", dial or listen)[1])

    def drain(self, user: list[Any], *arguments: str) -> tuple[int, str]:
        return run(*user, PRECOG, "drain", self.shard, "--for", "1m", *arguments)

    def test_orders_come_only_from_root_and_the_agents_user_or_group(self) -> None:
        self.start_agent(AGENT_USER)
        self.assertIn("own user or group", self.drain(as_user(OTHER_USER), "--agent", "6479")[1])
        self.assertIn(f"belongs to uid {AGENT_USER}", self.drain(as_user(OTHER_USER))[1])
        self.assertNotIn("drain", run(PRECOG, "status", "6479")[1])
        for user in ([], as_user(AGENT_USER), as_user(OTHER_USER, AGENT_USER)):
            self.assertEqual(self.drain(user)[0], 0)
        eventually(lambda: f"uid {OTHER_USER} drained" in (self.folder / "agent.log").read_text())

    def test_an_order_finds_its_own_agent_among_several(self) -> None:
        self.start_agent(0, "0.0.0.0:7001", dial="127.0.0.1:7001")
        self.start_agent(0, "127.0.0.1:7002")
        self.start_agent(0, "127.0.0.2:7002")
        for address in ("127.0.1.1:7001", "localhost:7001", "localhost:7002"):
            self.assertEqual(self.drain([], "--agent", address)[0], 0)
        eventually(lambda: "drain" in run(PRECOG, "status", "127.0.0.1:7002")[1])
        self.assertNotIn("drain", run(PRECOG, "status", "127.0.0.2:7002")[1])

    def test_a_client_given_no_address_obeys_no_stranger(self) -> None:
        self.start_agent(AGENT_USER)
        self.assertEqual(self.drain([])[0], 0)
        status, output = run(CLIENT, self.shard, "1")
        self.assertEqual((status, output.count(f"belongs to uid {AGENT_USER}")), (1, 1), output)
        self.assertEqual(run(*as_user(AGENT_USER), CLIENT, self.shard, "30"), (0, ""))
        status, output = run(PRECOG, "status")
        self.assertEqual((status, output.count("belongs to")), (1, 1), output)

        guard = [sys.executable, "-B", SOURCE / "examples/python/guard.py", *self.shard.split(":")]
        ignoring, obeying = self.folder / "ignoring", self.folder / "obeying"
        self.start(guard, ignoring)
        self.start([*as_user(AGENT_USER), *guard], obeying)
        eventually(lambda: "fallback (cut)" in obeying.read_text())
        eventually(lambda: ignoring.read_text().partition("no agent")[2].count("redis:") >= 5)
        self.assertNotIn("(cut)", ignoring.read_text())

    def test_every_user_trusts_roots_agent(self) -> None:
        self.start_agent(0, "0.0.0.0:6479", dial="127.0.0.1:6479")
        self.assertEqual(run(*as_user(OTHER_USER), CLIENT, self.shard, "30"), (0, ""))


if __name__ == "__main__":
    isolated.main()
