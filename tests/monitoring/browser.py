"""Drives headless Chromium over its DevTools pipe."""

import base64
import json
import os
import pathlib
import signal
import subprocess
from typing import Any

from servers import TIMEOUT, eventually


class Browser:
    def __init__(self, folder: pathlib.Path) -> None:
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--no-proxy-server", "--remote-debugging-pipe",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 "--window-size=1400,1000", f"--user-data-dir={folder}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # It reads descriptor 3 and writes descriptor 4, and ends when they close.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self.errors: list[str] = []  # Exceptions, breaches of the content policy and dialogs.
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate(timeout=TIMEOUT)

    def call(self, method: str, **parameters: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read(1 << 16)
                assert more, "Chromium has ended"
                self._unread += more
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            if message.get("id") == self._calls:
                return message.get("result", {})
            self._record_event(message.get("method"), message.get("params"))

    def _record_event(self, event: str, details: Any) -> None:
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening") or (
                event == "Log.entryAdded" and details["entry"]["source"] != "network"):
            self.errors.append(json.dumps(details))

    def open(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def value(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply.get("result", {}).get("value")

    def texts(self, selector: str) -> list[str]:
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return list(self.value(f"[...{nodes}].map(node => node.textContent)") or [])

    def await_text(self, selector: str, text: str) -> None:
        try:
            eventually(lambda: any(text in each for each in self.texts(selector)))
        except AssertionError:
            raise AssertionError(f"no {text!r} in {self.texts('body')}; {self.errors}") from None

    def click(self, selector: str) -> None:
        self.value(f"document.querySelector({json.dumps(selector)}).click()")

    def screenshot(self, name: str) -> None:
        """Saves a PNG in the folder that PRECOG_SCREENSHOTS names, if it is set."""
        if folder := os.environ.get("PRECOG_SCREENSHOTS"):
            image = base64.b64decode(self.call("Page.captureScreenshot")["data"])
            pathlib.Path(folder, name + ".png").write_bytes(image)
