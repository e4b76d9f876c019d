"""The scripted model: an HTTP server on loopback, and the interface through which it speaks each host's API."""

import json
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from stoprule.hosts.wire import strings
from stoprule.testing.script import (
    MAIN,
    SIDE,
    UNSCRIPTED,
    Action,
    Asked,
    ChatTurn,
    Condition,
    Delegate,
    HttpError,
    Json,
    ModelRequest,
    Say,
    Script,
    ScriptError,
    TellHelper,
    Tokens,
    Tool,
    Traffic,
    Units,
    say,
)

PORT = 8099  # always free, since each run has a network of its own
URL = f"http://127.0.0.1:{PORT}"
API_KEY = "dummy-key-for-the-scripted-model"

Block = Say | Tool


class HttpCall(NamedTuple):
    """One HTTP request from the host. Header names are in lower case."""

    path: str
    headers: dict[str, str]
    body: Json


class HttpReply(NamedTuple):
    text: str
    content_type: str = "application/json"
    status: int = 200
    headers: Mapping[str, str] = {}


class HostApi(ABC):
    """What the scripted model needs to know about a host."""

    path: str  # a part of its requests' paths
    wakes_for_reports = False  # a stopped coordinator gets another turn when a background helper ends
    error_headers: Mapping[str, str] = {}

    @abstractmethod
    def env(self, home: Path) -> dict[str, str]:
        """The variables that lead the CLI to the scripted model."""

    @abstractmethod
    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        """The flags that say what the agent and hooks may do. With no mode, it may run commands and write there."""

    @abstractmethod
    def helper(self, call: HttpCall) -> str | None:
        """The address of the helper that is asking, or None for the coordinator."""

    @abstractmethod
    def turns(self, call: HttpCall) -> list[ChatTurn]:
        """The conversation so far, from the system prompt on."""

    @abstractmethod
    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        """The action, as text and calls of this host's tools."""

    @abstractmethod
    def answer(self, blocks: Sequence[Block], usage: Tokens, ending: str | None, call: HttpCall) -> HttpReply:
        """The blocks in this host's wire format."""

    def files(self, project: Path) -> dict[str, str]:
        """The config, by path from the home folder."""
        return {}

    def stock_reply(self, call: HttpCall) -> HttpReply | None:
        """The answer to a call that takes no step of a script, such as a token count."""
        return None

    def is_side(self, call: HttpCall) -> bool:
        """Whether the host makes this call for itself, and not for an agent."""
        return False

    def error(self, failure: HttpError) -> Json:
        return {"error": {"code": failure.status, "message": failure.message, **failure.fields}}


def event_stream(events: Iterable[Json], end: str = "") -> HttpReply:
    def frame(event: Json) -> str:
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return HttpReply("".join(map(frame, events)) + end, "text/event-stream")


def text_in(value: object) -> str:
    return "\n".join(strings(value))


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class ScriptedModel(ThreadingHTTPServer):
    """Finds the script that a call belongs to, and plays that script's next step."""

    request_queue_size = 128  # many helpers may start at once

    def __init__(self, apis: Sequence[HostApi], scripts: Mapping[str, Script], units: Units) -> None:
        super().__init__(("127.0.0.1", PORT), _ModelHandler)
        self._apis, self._units = apis, {key: list(sessions) for key, sessions in units.items()}
        self.log: list[ModelRequest] = []
        self.faults: list[str] = []
        self._scripts = {key: deque(script) for key, script in scripts.items()}
        self._helper_keys = scripts.keys() - {MAIN, SIDE, UNSCRIPTED}
        self._briefs: list[str] = []
        self._addresses: dict[str, str] = {}
        self._lock = threading.Lock()

    def reply(self, call: HttpCall) -> HttpReply:
        host = next((api for api in self._apis if api.path in call.path), self._apis[0])
        if stock := host.stock_reply(call):
            return stock
        turns = host.turns(call)
        with self._lock:
            key = self._route(host, call, turns)
            self.log.append(ModelRequest(key, turns, call.headers, call.body))
            if (sessions := self._units.get(key)) and not any(turn.by_model for turn in turns):
                self._scripts[key] = deque(sessions.pop(0) if sessions[1:] else sessions[0])
            script = self._scripts.get(key)
            step = script.popleft() if script else say("(the script has run out)")
        if step.after:
            self.wait_for(step.after)
        time.sleep(step.delay)
        if isinstance(action := step.action, HttpError):
            headers = {**host.error_headers, **action.headers}
            return HttpReply(json.dumps(host.error(action)), status=action.status, headers=headers)
        return host.answer(self._play(host, action, call), step.usage, step.ending, call)

    def wait_for(self, condition: Condition) -> None:
        deadline = time.monotonic() + condition.timeout
        while not condition.met(Traffic(self.log)):
            if time.monotonic() > deadline:
                raise ScriptError(f"waited in vain for {condition}")
            time.sleep(0.02)

    def _route(self, host: HostApi, call: HttpCall, turns: list[ChatTurn]) -> str:
        if host.is_side(call):
            return SIDE
        opening = "\n".join(turn.text for turn in takewhile(lambda turn: not turn.by_model, turns))
        if (address := host.helper(call)) is None:
            return next((key for key in self._units if key in opening), MAIN)
        # Hosts and hooks put text round a brief, and a key may happen to occur there too.
        brief = max((brief for brief in self._briefs if brief in opening), key=len, default=opening)
        found = (key for key in self._helper_keys if key in brief)
        key = min(found, key=lambda key: (brief.index(key), -len(key)), default=UNSCRIPTED)
        self._addresses[key] = address
        return key

    def _play(self, host: HostApi, action: Action, call: HttpCall) -> list[Block]:
        if isinstance(action, Delegate):
            self._briefs.append(action.brief)
        if isinstance(action, TellHelper) and action.to in self._helper_keys:
            self.wait_for(Asked(action.to))  # a helper's address is known from its first call
            action = action._replace(to=self._addresses[action.to])
        return host.blocks(action, call)


class _ModelHandler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self._send(HttpReply("{}", status=404))

    def do_HEAD(self) -> None:
        self._send(HttpReply("", status=404))

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        size = int(headers.get("content-length", 0))
        body = self.rfile.read(size)
        if len(body) < size:  # the host was ended while it asked
            return
        try:
            reply = self.server.reply(HttpCall(self.path, headers, json.loads(body or "{}")))
        except Exception as error:
            self.server.faults.append(repr(error))
            reply = HttpReply("{}", status=401)
        self._send(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, reply: HttpReply) -> None:
        data = reply.text.encode()
        headers = {"content-type": reply.content_type, "content-length": str(len(data)), **reply.headers}
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
