"""The page, in a real browser."""

import pathlib
import signal
import tempfile
import threading
import unittest

from browser import Browser
from rig import HOSTILE, HOSTILE_SHOWN, Rig, eventually


class Page(Rig):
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
        server = self.redis("--maxmemory", "64mb", password="s3cret-password")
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
            self.assertEqual(len(self.browser.texts("path.forecast")), 1)
        finally:
            done.set()
            filler.join()

        server.client.config_set("maxmemory", "2mb")
        self.browser.await_text(".outcome", "Right")
        self.browser.await_text(".why", "memory")
        self.browser.screenshot("full")
        self.assertNotIn("s3cret", self.browser.texts("html")[0] + agent.metrics())
        self.assertEqual([url for url in self.browser.requests if agent.url not in url], [])

    def test_a_hostile_name_stays_text_and_the_worst_shard_comes_first(self) -> None:
        well, hostile = self.redis(), self.redis(socket_name=HOSTILE)
        agent = self.agent("--redis", well.url, hostile.url)
        agent.await_state("ok", 2)
        hostile.process.kill()
        self.browser.open(agent.url)
        self.browser.await_text("h1", "1 cut")
        shown = f"unix:{self.folder}/{HOSTILE_SHOWN}"
        self.assertEqual(self.browser.texts("td a"), [shown, well.name])
        self.browser.screenshot("hostile")
        self.browser.click("td a")
        self.browser.await_text(".outcome", "Right")
        self.assertEqual(self.browser.texts("h1"), [shown])
        self.assertEqual(self.browser.texts("img"), [])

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


if __name__ == "__main__":
    unittest.main()
