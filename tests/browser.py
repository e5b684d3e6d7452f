"""Headless Chromium with its network off, through ChromeDriver's own protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c"}
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,900",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, port):
        self.port, self.session = port, "/session"
        options = {"goog:chromeOptions": {"binary": CHROMIUM, "args": FLAGS}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.session += "/" + self.send("", capabilities={"alwaysMatch": options})["sessionId"]

    def send(self, command, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, self.session + command, json.dumps(body) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, path):
        self.send("/url", url=path.as_uri())

    def run(self, script, *arguments):
        return self.send("/execute/sync", script=script, args=arguments)

    def find(self, selector):
        element = self.send("/element", using="css selector", value=selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector):
        self.send(f"/element/{next(iter(self.find(selector).values()))}/click")

    def type(self, selector, text):
        self.send(f"/element/{next(iter(self.find(selector).values()))}/value", text=text)

    def hover(self, selector):
        move = {"type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0}
        self.send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": [move]}])

    def tap(self, selector):
        steps = [{"type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}, "actions": steps}
        self.send("/actions", actions=[finger])

    def press(self, key):
        steps = [{"type": kind, "value": KEYS[key]} for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": steps}])

    def settle(self):
        """Scrolling and resizing are reported with the next frame."""
        self.send("/execute/async", script="requestAnimationFrame(() => requestAnimationFrame(arguments[0]))", args=[])

    def devtools(self, command, **parameters):
        return self.send("/goog/cdp/execute", cmd=command, params=parameters)

    @contextmanager
    def as_phone(self):
        self.devtools("Emulation.setDeviceMetricsOverride", width=375, height=700, deviceScaleFactor=2, mobile=True)
        try:
            self.settle()
            yield
        finally:
            self.devtools("Emulation.clearDeviceMetricsOverride")

    def download(self, selector, folder):
        """The file that a click saves."""
        before = set(folder.iterdir())
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.click(selector)
        for _ in range(1200):
            new = set(folder.iterdir()) - before
            if len(new) == 1 and (path := new.pop()).suffix in (".csv", ".svg", ".png"):
                return path
            time.sleep(0.05)
        raise AssertionError(f"{selector} saved nothing")

    def pdf(self):
        """On A4, with the print dialogue's defaults, and without shrinking what is too wide."""
        return base64.b64decode(self.send("/print", page={"width": 21, "height": 29.7}, shrinkToFit=False))

    def texts(self, selector):
        """Of the elements that are on show."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {found}.filter(e => e.getClientRects().length).map(e => e.textContent)", selector)

    def console(self):
        return self.send("/se/log", type="browser")


@contextmanager
def open_browser():
    with subprocess.Popen([DRIVER, "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            started = next(filter(None, (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)))
            browser = Browser(int(started[1]))
            try:
                yield browser
            finally:
                browser.send("", "DELETE")
        finally:
            driver.terminate()
