"""precog watch and status, in a real terminal and in pipes."""

import re
import subprocess
import unittest

from servers import BUILD, TIMEOUT, ServerTest, eventually


class Watch(ServerTest):
    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.folder / "tmux"), *arguments]
        return subprocess.run(command, check=True, capture_output=True).stdout.decode()

    def await_screen(self, pattern: str) -> list[str]:
        def look() -> str:
            self.screen = self.tmux("capture-pane", "-p")
            return self.screen if re.search(pattern, self.screen) else ""

        try:
            return eventually(look).splitlines()
        except AssertionError:
            self.fail(f"no {pattern!r} in\n{self.screen}")

    def await_shell(self) -> None:
        state = ("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")
        eventually(lambda: self.tmux(*state) == "0 1 1\n")

    def test_a_pipe_gets_each_change_of_role(self) -> None:
        server = self.redis()
        agent = self.agent("--redis", server.url)
        agent.await_state("ok")
        lines = self.folder / "lines"
        self.start([BUILD / "precog", "watch", agent.listen], lines)
        eventually(lambda: "ok" in lines.read_text())
        status = [f"{BUILD}/precog", "status", agent.listen]
        eventually(lambda: b"primary" in subprocess.check_output(status))
        server.client.execute_command("REPLICAOF", *self.address().split(":"))
        eventually(lambda: "is now a replica" in lines.read_text())

    def test_it_is_a_live_table_that_fits_and_restores_the_terminal(self) -> None:
        server = self.redis(socket_name=b"\x1b[2J")
        agent = self.agent("--redis", server.url, *(self.address() for _ in range(20)))
        agent.await_state("ok")
        self.tmux("new-session", "-d", "-x", "100", "-y", "12", "-c", str(self.folder), "sh", "-i")
        self.addCleanup(self.tmux, "kill-server")
        self.tmux("send-keys", f"stty -g >before; {BUILD}/precog watch {agent.listen}", "Enter")
        self.await_screen(r"20 blind, 1 ok[\s\S]*and 12 more")

        server.client.config_set("min-replicas-to-write", 1)
        lines = self.await_screen(r"1 cut, 20 blind[\s\S]*so far")
        self.assertRegex(lines[2], r"\\x1b\[2J +primary +cut writes +too_few_replicas .*…$")
        server.client.config_set("min-replicas-to-write", 0)
        self.await_screen(r"1 ok[\s\S]*CUT AT.*\n\S+ +[\d.]+ m?s +unix:")

        self.tmux("resize-window", "-x", "100", "-y", "30")
        self.await_screen(r"primary +ok")
        self.tmux("send-keys", "C-z")
        self.await_shell()
        self.tmux("send-keys", "fg", "Enter")
        self.await_screen(r"primary +ok")
        self.stop(agent)
        self.await_screen("no agent answers")

        self.tmux("send-keys", "C-c")
        self.await_shell()
        self.await_screen(r"\bfg\n.*\n.*[$#] *\n")
        self.tmux("send-keys", "echo status $?; stty -g | cmp - before && echo same as $?", "Enter")
        self.await_screen("status 0\nsame as 0")

    def test_it_ends_when_its_output_has_nowhere_to_go(self) -> None:
        agent = self.agent("--redis", self.address())
        for script, status in [('"$0" watch "$1" | head -n 1', 0),
                               ('"$0" watch "$1" >/dev/full', 1)]:
            command = ["timeout", str(TIMEOUT), "sh", "-c", script, f"{BUILD}/precog",
                       agent.listen]
            self.assertEqual(subprocess.run(command).returncode, status)

    def test_a_queue_is_selected_by_its_name(self) -> None:
        server = self.redis()
        agent = self.agent("--redis", server.url, "--list", f"jobs=redis://{server.url}")
        agent.await_state("ok", 3)

        def shown(*names: str) -> tuple[int, list[str]]:
            ran = subprocess.run([BUILD / "precog", "status", agent.listen,
                                  *(f"--shard={name}" for name in names)],
                                 capture_output=True, text=True, timeout=TIMEOUT)
            return ran.returncode, [line.split()[0] for line in ran.stdout.splitlines()[1:]]

        jobs = f"list:jobs@{server.name}/0"
        eventually(lambda: shown(jobs) == (0, [jobs]))
        eventually(lambda: shown(jobs, f"redis://{server.url}") == (0, [server.name, jobs]))
        eventually(lambda: shown(jobs, f"list:mail@{server.name}/0") == (1, [jobs]))


if __name__ == "__main__":
    unittest.main()
