"""Our pages in real Chromium, and their sockets without it."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from support.commands import PATIENCE_S


def address_of(running):
    """The page's address, once the process has printed it."""
    return running.wait_for(lambda: re.search(r"http://127\S+(?=\n)", running.output)).group()


@contextmanager
def browser_at(address, width=1366, height=768):
    """The page must raise no error, open no dialog, and load nothing from elsewhere."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE_S)
        trouble, requests = [], []
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
        assert not trouble
        assert all(url.startswith((address, "file:", "data:")) for url in requests)


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


class Tab:
    """What `page.js` does over the socket."""

    def __init__(self, address):
        self._connection = connect(
            address.replace("http", "ws", 1).replace("/?", "/socket?"), proxy=None, max_size=None
        )
        self.regions, self.painted_ms = {}, 0

    def __enter__(self):
        self.socket = self._connection.__enter__()
        return self

    def __exit__(self, *_):
        self._connection.__exit__(None, None, None)

    def send(self, action, value="", **view):
        self.socket.send(json.dumps({"action": action, "value": value, "painted_ms": self.painted_ms} | view))

    def draw(self, **view):
        self.send("draw", **view)
        frame = json.loads(self.socket.recv(PATIENCE_S))
        self.regions, self.painted_ms = self.regions | frame["regions"], frame["drawn_ms"]
        return self.regions
