"""Who may reach the page."""

from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from rate_web.server import serve_page
from support.browser import Tab


class Counter:
    def __init__(self):
        self.count = 0

    def act(self, request):
        self.count += 1

    def draw(self, request):
        return {"count": str(self.count)}


@pytest.fixture
def address():
    with serve_page(lambda nonce: "the page", Counter) as served:
        yield served


def get(address, target, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", target, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_page_needs_the_token_and_its_own_origin(address):
    parts = urlsplit(address)
    own = f"/?{parts.query}"
    assert get(address, own) == get(address, own, Host="localhost:9000") == (200, b"the page")
    assert get(address, f"/other?{parts.query}")[0] == 404
    for target in ("/", "/socket", "/?token=", own[:-1], f"{own}x", "/?token=%C3%A9"):
        assert get(address, target)[0] == 403
    for origin in ("http://example.org", "null", f"http://127.0.0.1:{parts.port + 1}"):
        assert get(address, own, Origin=origin)[0] == 403
    for host in (f"example.org:{parts.port}", f"x@127.0.0.1:{parts.port}", "[", ""):
        assert get(address, own, Host=host, Origin=f"http://{host}")[0] == 403


def test_so_does_the_socket(address):
    parts = urlsplit(address)
    for query, origin in (("", f"http://{parts.netloc}"), (parts.query, "http://example.org")):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{parts.netloc}/socket?{query}", origin=origin, proxy=None).__enter__()
    with Tab(address) as tab:
        tab.send("key")
        assert tab.draw() == {"count": "1"}


def test_it_listens_on_this_machine_alone(address):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    port = f":{urlsplit(address).port:04X}"
    assert [each[1] for each in sockets if each[1].endswith(port) and each[3] == "0A"] == [f"0100007F{port}"]


@pytest.mark.parametrize("message", ["[", '{"action": "draw", "step": -1}', '{"action": "key", "painted_ms": NaN}'])
def test_a_message_that_is_no_request_ends_that_socket_alone(address, message):
    with Tab(address) as tab, Tab(address) as other:
        tab.socket.send(message)
        with pytest.raises(ConnectionClosedError):
            tab.socket.recv()
        assert other.draw() == {"count": "0"}
