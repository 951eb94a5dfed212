"""Drives headless Chromium on local files, by the DevTools protocol over a pair of pipes."""

import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowRight": 39, "ArrowDown": 40}


class Chromium:
    def __init__(self, program: str, profile: Path) -> None:
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it does not start as root otherwise
        ]
        # The protocol runs on descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        self.unread = b""
        self.calls = 0
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.requests.close()  # Chromium ends when the pipe does
        self.process.wait(60)
        self.replies.close()

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.replies], [], [], 120)
            block = os.read(self.replies.fileno(), 1 << 20) if ready else b""
            if not block:
                raise RuntimeError("Chromium does not answer")
            self.unread += block
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.requests.write(json.dumps(request).encode() + b"\0")
        self.requests.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def events_of(self, *methods: str) -> list[Any]:
        """Since the page was opened."""
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, page: Path, width: int = 1440, height: int = 900, scheme: str = "light") -> None:
        size = {"width": width, "height": height}
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **size)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.events_of("Page.loadEventFired"):
            self.receive()
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']}")
        return reply["result"].get("value")

    def each(self, selector: str, expression: str = "node.textContent") -> Any:
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.map((node) => {expression})")

    def click(self, selector: str) -> None:
        self.each(selector, "node.scrollIntoView({block: 'nearest'})")
        (box,) = self.each(selector, "node.getBoundingClientRect().toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for phase in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=phase, button="left", clickCount=1, **middle)

    def press(self, key: str) -> None:
        for phase in ("rawKeyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=phase, key=key, windowsVirtualKeyCode=KEY_CODES[key])

    def fill(self, selector: str, text: str) -> None:
        self.each(selector, "(node.focus(), node.select())")
        self.call("Input.insertText", text=text)
