"""Listens on loopback, lets in only the person who has the secret, and tells open pages when the store changes."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import hmac
import os
import re
import secrets
import socket
import sqlite3
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from stoprule.errors import Refusal
from stoprule.store.db import WEB
from stoprule.system import paths, wake_up
from stoprule.system.screen import say
from stoprule.web import actions, pages

HEADERS = [
    # The charts' bars get their lengths from style attributes, which can load nothing under this policy.
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
]
_QUIET = 30  # seconds between forced refreshes: elapsed times grow, and a killed runner sends no wake-up
_AT_MOST_EVERY = 0.25  # seconds


class WebServer(uvicorn.Server):
    """The secret is in every address and not in a cookie, which a browser would send to every port of this machine."""

    def __init__(self, person: str) -> None:
        self.secret, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self.wake_up, self.listeners = f"web-{os.getpid()}", set[asyncio.Event]()
        routes = [*pages.ROUTES, *actions.ROUTES, Route("/changes", self._changes)]
        self.app = Starlette(routes=routes, exception_handlers={Refusal: pages.refused, sqlite3.Error: pages.refused})
        self.app.state.person = person
        config = uvicorn.Config(self._guard, interface="asgi3", lifespan="off", ws="none", log_level="error")
        config.headers, config.timeout_graceful_shutdown = HEADERS, 2
        super().__init__(config)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._way_in(Request(scope))(scope, receive, send)

    def _way_in(self, request: Request) -> Starlette | Response:
        host, key = request.headers.get("host", ""), request.query_params.get("key", "").encode()
        if not re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host):  # ssh may forward it from any port
            return PlainTextResponse("This page is served only as 127.0.0.1 or localhost.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This request came from another site.", 403)
        if hmac.compare_digest(key, self.ticket.encode()):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?key={self.secret}", 303)
        if not hmac.compare_digest(key, self.secret.encode()):
            return PlainTextResponse("Open the whole address that `stoprule web` printed; each start has its own.", 403)
        return self.app

    async def _changes(self, _: Request) -> Response:
        async def events() -> AsyncIterator[str]:
            self.listeners.add(changed := asyncio.Event())
            try:
                while not self.should_exit:
                    changed.clear()
                    yield "data: changed\n\n"
                    await asyncio.sleep(_AT_MOST_EVERY)
                    await changed.wait()
            finally:
                self.listeners.remove(changed)

        return StreamingResponse(events(), media_type="text/event-stream")

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        loop = asyncio.get_running_loop()

        def pass_on(changes: wake_up.WakeUp) -> None:
            while not self.should_exit:
                changes.wait(_QUIET)
                for listener in list(self.listeners):
                    loop.call_soon_threadsafe(listener.set)

        with _wake_up_for_changes(self.wake_up) as changes:
            threading.Thread(target=pass_on, args=[changes], daemon=True).start()
            await super().serve(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        wake_up.wake(self.wake_up)  # so that the streams end


def serve(port: int, person: str, opens: bool) -> None:
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Refusal(f"Port {port} cannot be used ({os.strerror(error.errno or 0)}); give `--port` another.") from None
    server, address = WebServer(person), f"http://127.0.0.1:{listening.getsockname()[1]}/?key="
    say(f"{address}{server.secret}\nWhoever has this address can answer as you. Ctrl-C ends it.")
    if opens:  # anyone can read a browser's command line, so the key there works only once
        threading.Thread(target=webbrowser.open, args=[address + server.ticket], daemon=True).start()
    gc.set_threshold(100_000)  # at the default threshold, garbage collection slows the pages of a long plan
    with listening, contextlib.suppress(KeyboardInterrupt):
        server.run([listening])


@contextlib.contextmanager
def _wake_up_for_changes(name: str) -> Iterator[wake_up.WakeUp]:
    """After a change, the store sends a wake-up to each name in this folder."""
    (folder := Path(paths.state(WEB))).mkdir(mode=0o700, exist_ok=True)
    for entry in folder.iterdir():
        if not wake_up.is_present(entry.name):  # its server was killed
            entry.unlink(missing_ok=True)
    changes = wake_up.WakeUp.listen(name)
    assert changes
    with changes:
        (folder / name).touch()
        try:
            yield changes
        finally:
            (folder / name).unlink(missing_ok=True)
