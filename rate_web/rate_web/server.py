"""Serves one page to this machine alone, and only to a browser that has the token in its address.

The browser asks for each frame once it has painted the last, so a slow one skips frames and nothing queues up.
"""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Protocol
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request as HttpRequest
from websockets.http11 import Response
from websockets.sync.server import ServerConnection, serve

_ADDRESS = "127.0.0.1"
_OWN_HOSTS = (_ADDRESS, "localhost")  # at any port, since an ssh tunnel may have another
_MAX_REQUEST_BYTES = 4096
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src ws://{host}; frame-ancestors 'none'"
)


class Request(BaseModel):
    """What `page.js` sends: `draw` for a frame, or the action of a button or key."""

    model_config = ConfigDict(allow_inf_nan=False)

    action: str
    value: str = ""
    painted_ms: float = 0.0  # when the frame on the screen was drawn, by this process's monotonic clock
    azimuth: float = 0.0  # of the view of the robot, in radians
    elevation: float = 0.0
    step: NonNegativeInt = 0  # on the time line
    span_s: tuple[float, float] = (0.0, 0.0)  # the part of it that is selected

    @property
    def age_ns(self) -> float:
        """How old the view is on which the user has acted."""
        return time.monotonic_ns() - 1e6 * self.painted_ms


class Page(Protocol):
    """One browser tab, served by a thread of its own."""

    def draw(self, request: Request) -> Mapping[str, str]:
        """The HTML inside each of the page's regions, by their ids."""

    def act(self, request: Request) -> None:
        """Do what the user has asked."""


@contextmanager
def serve_page(render: Callable[[str], str], new_page: Callable[[], Page]) -> Iterator[str]:
    """Yield the address. `render` gives the page's HTML, with its argument as the nonce of its script."""
    admit = partial(_admit, token := secrets.token_urlsafe(24), render)
    handler = partial(_converse, new_page)
    with serve(handler, _ADDRESS, 0, process_request=admit, compression=None, max_size=_MAX_REQUEST_BYTES) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{_ADDRESS}:{server.socket.getsockname()[1]}/?token={token}"


def _admit(
    token: str, render: Callable[[str], str], connection: ServerConnection, request: HttpRequest
) -> Response | None:
    """The answer to a request, or `None` to let it become a socket."""
    path, _, query = request.path.partition("?")
    host, origins = ",".join(request.headers.get_all("Host")), request.headers.get_all("Origin")
    # Any website can reach a local port, also under a name of its own that it has pointed here.
    if not _is_own(host) or origins not in ([], [f"http://{host}"]):
        return connection.respond(HTTPStatus.FORBIDDEN, "This page is not served to other origins.\n")
    if not secrets.compare_digest(parse_qs(query).get("token", [""])[0].encode(), token.encode()):
        return connection.respond(HTTPStatus.FORBIDDEN, "Open the whole address that RATE printed, with its token.\n")
    if path == "/socket":
        return None
    if path != "/":
        return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
    response = connection.respond(HTTPStatus.OK, render(nonce := secrets.token_urlsafe(16)))
    del response.headers["Content-Type"]
    response.headers.update(
        {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": _CONTENT_POLICY.format(nonce=nonce, host=host),
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
        }
    )
    return response


def _is_own(host: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        return parts.hostname in _OWN_HOSTS and host == f"{parts.hostname}:{parts.port}"
    return False


def _converse(new_page: Callable[[], Page], connection: ServerConnection) -> None:
    page, sent = new_page(), dict[str, str]()
    try:
        for request in map(Request.model_validate_json, connection):
            if request.action != "draw":
                page.act(request)
                continue
            drawn_ms = time.monotonic_ns() / 1e6
            changed = {name: html for name, html in page.draw(request).items() if html != sent.get(name)}
            connection.send(json.dumps({"drawn_ms": drawn_ms, "regions": changed}))
            sent |= changed
    except ValidationError:
        connection.close(CloseCode.INVALID_DATA, "not a request")
    except ConnectionClosed:
        pass
