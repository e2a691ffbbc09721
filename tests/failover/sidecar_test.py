"""A sidecar that watches one server of a Sentinel set, whose other server is on another host."""

import json
import os
import signal
import subprocess

import isolated
import redis  # type: ignore[import]
from servers import BUILD, ServerTest, eventually

HERE, THERE = "192.0.2.1", "192.0.2.2"


class Sidecar(ServerTest):
    def test_it_cuts_its_deposed_server_while_the_new_primary_answers(self) -> None:
        # An agent does not take the loopback interface's other addresses for its host's.
        for host in (HERE, THERE):
            subprocess.run(["ip", "address", "add", host, "dev", "lo"], check=True)
        open_to = ["--protected-mode", "no", "--repl-diskless-sync-delay", "0", "--bind",
                   "127.0.0.1"]
        old = self.redis(*open_to, HERE)
        port = old.name.partition(":")[2]
        new = self.redis(*open_to, THERE, "--replicaof", HERE, port, "--replica-announce-ip", THERE)
        eventually(lambda: str(new.client.info()["master_link_status"]) == "up")
        # Sentinel would otherwise demote it after eight seconds, which a slow machine may take.
        old.client.execute_command("ACL", "SETUSER", "default", "-slaveof", "-replicaof")
        config = self.folder / "sentinel.conf"
        config.write_text(f"sentinel monitor shard {HERE} {port} 1\n")
        program = os.environ.get("PRECOG_REDIS_SERVER", "redis-server")
        self.start([program, config, "--sentinel"], self.folder / "sentinel.log")
        sentinel = redis.Redis(port=26379)
        agent = self.agent("--sentinel", "127.0.0.1", "--local", "--announce", HERE)
        lines = self.folder / "watch"
        self.start([BUILD / "precog", "watch", "--json", agent.listen], lines)

        def last() -> tuple[str, str]:
            changes = [json.loads(line) for line in lines.read_text().split("\n")[:-1]
                       if line.startswith("{")]
            self.assertNotIn(THERE, str([change["shard"] for change in changes]))
            mine = [change for change in changes if change["shard"] == f"{HERE}:{port}"]
            return (mine[-1]["state"], mine[-1]["cause"]) if mine else ("", "")

        def fail_over() -> bool:
            try:
                return bool(sentinel.execute_command("SENTINEL", "FAILOVER", "shard"))
            except redis.RedisError:
                return False

        eventually(lambda: last()[0] == "ok")
        eventually(fail_over)
        eventually(lambda: last() == ("cut", "deposed"))
        new.process.send_signal(signal.SIGSTOP)
        eventually(lambda: last()[0] == "ok")
        new.process.send_signal(signal.SIGCONT)
        eventually(lambda: last() == ("cut", "deposed"))


if __name__ == "__main__":
    isolated.main()
