"""What the stand-in needs to know about a host."""

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stoprule.testing.result import Json, Turn
from stoprule.testing.script import Action, Failure, Say, Tool, Usage

PORT = 8099  # always free, since each run has a network of its own
URL = f"http://127.0.0.1:{PORT}"
API_KEY = "dummy-key-for-the-scripted-model"

Block = Say | Tool


@dataclass(frozen=True)
class Call:
    """One HTTP request from the host. Header names are in lower case."""

    path: str
    headers: dict[str, str]
    body: Json


@dataclass(frozen=True)
class Reply:
    text: str
    content_type: str = "application/json"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Launch:
    """How to start one session."""

    home: Path
    project: Path
    args: Sequence[str]
    mode: str | None  # None lets the agent run commands, commit and write the state folder
    trust: bool


class Host(ABC):
    name: str
    wakes_for_reports = False  # a stopped coordinator gets another turn when a background helper ends
    error_headers: Mapping[str, str] = {}

    @abstractmethod
    def files(self, project: Path) -> dict[str, str]:
        """The config, by path from the home folder."""

    @abstractmethod
    def env(self, home: Path) -> dict[str, str]:
        """The variables that lead the CLI to the scripted model."""

    @abstractmethod
    def arguments(self, prompt: str, launch: Launch) -> list[str]:
        """The arguments for one headless session that prints JSON lines."""

    @abstractmethod
    def permissions(self, launch: Launch) -> list[str]:
        """Those of the arguments that say what the agent and the hooks may do."""

    @abstractmethod
    def helper(self, call: Call) -> str | None:
        """The address of the helper that is asking, or None for the coordinator."""

    @abstractmethod
    def turns(self, call: Call) -> list[Turn]:
        """The conversation so far, from the system prompt on."""

    @abstractmethod
    def blocks(self, action: Action, call: Call) -> list[Block]:
        """The action, as text and calls of this host's tools."""

    @abstractmethod
    def answer(self, blocks: Sequence[Block], usage: Usage, call: Call) -> Reply:
        """The blocks in this host's wire format."""

    def stock_reply(self, call: Call) -> Reply | None:
        """The answer to a call that is no script's business, such as a token count."""
        return None

    def is_side(self, call: Call) -> bool:
        """Whether the host asks for itself, and not for an agent."""
        return False

    def error(self, failure: Failure) -> Json:
        return {"error": {"code": failure.status, "message": failure.message}}


def event_stream(events: Iterable[Json], end: str = "") -> Reply:
    def frame(event: Json) -> str:
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return Reply("".join(map(frame, events)) + end, "text/event-stream")


def text_in(value: object) -> str:
    """Every string in a JSON value, unescaped, one a line."""
    if isinstance(value, dict):
        return text_in(list(value.values()))
    if isinstance(value, list):
        return "\n".join(map(text_in, value))
    return value if isinstance(value, str) else ""


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
