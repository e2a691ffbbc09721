"""The page, in a real browser."""

import ctypes
import os
import pathlib
import re
import signal
import subprocess
import tempfile
import threading
import unittest

from browser import Browser
from servers import BUILD, HOSTILE, HOSTILE_SHOWN, ServerTest, eventually, get

PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_DETACH = 0x4206, 0x4207, 17


class Page(ServerTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        profile = cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cls.browser = Browser(pathlib.Path(profile))
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        self.browser.open("about:blank")
        self.assertEqual(self.browser.errors, [])

    def test_a_fill_is_drawn_toward_its_limit_and_its_cut_proves_right(self) -> None:
        server = self.redis(password="s3cret-password")
        agent = self.agent("--redis", server.url)
        self.browser.requests.clear()
        self.browser.open(agent.url)
        self.browser.await_text("h1", "All ok")
        self.browser.click("td a")

        done = threading.Event()

        def fill() -> None:
            while not done.wait(0.05):
                server.client.lpush("s3cret-key", "s3cret-value" * 5000)
                if server.client.info("memory")["used_memory"] > 48 << 20:
                    server.client.delete("s3cret-key")

        filler = threading.Thread(target=fill)
        filler.start()
        try:
            self.browser.await_text("text.forecast", "reached")
            self.browser.await_text("figcaption", "of 64 MB")
            self.browser.screenshot("filling")
            eventually(lambda: len(self.browser.texts("path.forecast")) == 1)
        finally:
            done.set()
            filler.join()

        server.client.config_set("maxmemory", "500kb")
        self.browser.await_text(".outcome", "Right")
        self.browser.await_text(".why", "memory")
        self.browser.screenshot("full")
        self.assertNotIn("s3cret", self.browser.texts("html")[0] + agent.metrics())
        self.assertEqual([url for url in self.browser.requests if agent.url not in url], [])

    def test_a_hostile_name_stays_text_and_the_worst_shard_comes_first(self) -> None:
        healthy, hostile = self.redis(), self.redis(socket_name=HOSTILE)
        agent = self.agent("--redis", healthy.url, hostile.url)
        agent.await_state("ok", 2)
        hostile.process.kill()
        self.browser.open(agent.url)
        self.browser.await_text("h1", "1 cut")
        shown = f"unix:{self.folder}/{HOSTILE_SHOWN}"
        self.assertEqual(self.browser.texts("td a"), [shown, healthy.name])
        self.browser.screenshot("hostile")
        self.browser.click("td a")
        self.browser.await_text(".outcome", "Right")
        self.assertEqual(self.browser.texts("h1"), [shown])
        self.assertEqual(self.browser.texts("img"), [])

    def test_a_queue_with_a_hostile_name_reads_as_a_queue(self) -> None:
        server = self.redis()
        server.client.sadd("queues", HOSTILE)
        server.client.lpush(b"queue:" + HOSTILE, '{"enqueued_at": 1.7e9, "args": ["s3cret"]}')
        agent = self.agent("--redis", server.url, "--sidekiq", server.url)
        self.browser.open(agent.url + "/#state=warn")
        self.browser.await_text("td", "queue_age")
        self.browser.click("td a")
        self.browser.await_text("h1", "queue:<img src=x onerror=pwned()>")
        self.browser.await_text("p", "job queue")
        self.assertEqual(self.browser.texts("img, figure"), [])
        metrics = agent.metrics()
        subprocess.run(["promtool", "check", "metrics"], input=metrics.encode(), check=True)
        self.assertNotIn("s3cret", self.browser.texts("html")[0] + metrics)

    def test_a_fleet_of_5200_can_be_surveyed_filtered_and_searched(self) -> None:
        log = self.folder / "log"
        self.start([BUILD / "monitor_bench", "5200", "serve"], log)
        self.browser.open(eventually(lambda: re.search(r"http://\S+", log.read_text()))[0])
        self.browser.await_text("h1", "13 cut, 13 blind, 26 warning")
        self.browser.screenshot("fleet")
        self.assertEqual(len(self.browser.texts(".clusters a")), 42)
        self.assertEqual(self.browser.texts(".badge"), ["cut reads, writes"] * 13 + ["blind"] * 13
                         + ["warning"] * 26 + ["recovered"] * 48)
        self.browser.click(".pages a")
        self.browser.await_text(".pages", "101–200 of 5,200")
        self.browser.click(".clusters a")
        self.browser.await_text(".pages", "1–100 of 124 matching")
        self.browser.value("document.querySelector('input').focus()")
        self.browser.call("Input.insertText", text="10.0.0.0:7000")
        self.browser.await_text(".pages", "1 matching")
        self.browser.click("td a")
        self.browser.await_text(".outcome", "Not known here")

    def test_it_says_when_it_has_lost_the_agent(self) -> None:
        agent = self.agent("--redis", self.redis().url)
        self.browser.open(agent.url)
        self.browser.await_text("h1", "All ok")
        agent.process.send_signal(signal.SIGSTOP)
        try:
            self.browser.await_text("[role=alert]", "lost the agent")
            self.assertIn("LOST", self.browser.value("document.title"))
            self.browser.screenshot("lost")
        finally:
            agent.process.send_signal(signal.SIGCONT)
        eventually(lambda: self.browser.texts("[role=alert]") == [""])
        self.stop(agent)
        self.browser.await_text("[role=alert]", "lost the agent")

    def test_a_stuck_event_loop_fails_the_health_checks_and_shows(self) -> None:
        agent = self.agent("--redis", self.redis().url)
        self.browser.open(agent.url)
        # Unlike a signal, this stops the main thread alone.
        ptrace = ctypes.CDLL(None).ptrace
        if ptrace(PTRACE_SEIZE, agent.process.pid, None, None) != 0:
            self.skipTest("this machine does not let a process trace its child")
        ptrace(PTRACE_INTERRUPT, agent.process.pid, None, None)
        os.waitpid(agent.process.pid, 0)
        try:
            self.browser.await_text("[role=alert]", "The agent is stuck")
            self.assertEqual([get(agent.url + path)[0] for path in ("/healthz", "/readyz")],
                             [503, 503])
        finally:
            ptrace(PTRACE_DETACH, agent.process.pid, None, None)
        eventually(lambda: get(agent.url + "/readyz")[0] == 200)


if __name__ == "__main__":
    unittest.main()
