"""Headless Chromium with its network off, through ChromeDriver's own protocol."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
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
