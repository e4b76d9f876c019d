"""What the model does, in no host's terms. A script is a list of steps, and each step answers one model call.

The coordinator takes the script `main`. A helper takes the script whose key comes first in its brief.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from stoprule.testing.result import MAIN, Traffic


class ScriptError(Exception):
    """A script could not be played as written, so its run proves nothing."""


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Tool:
    name: str
    input: Mapping[str, Any]


@dataclass(frozen=True)
class Shell:
    command: str
    background: bool


@dataclass(frozen=True)
class Delegate:
    brief: str
    background: bool
    extra: Mapping[str, Any]


@dataclass(frozen=True)
class Report:
    text: str


@dataclass(frozen=True)
class Message:
    to: str
    text: str


Action = Say | Tool | Shell | Delegate | Report | Message


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Usage:
    """The tokens that an answer claims. A host works out its cost from them."""

    input: int = 100
    output: int = 20

    @property
    def total(self) -> int:
        return self.input + self.output


@dataclass(frozen=True)
class Asked:
    """That script has been asked this many times."""

    script: str
    times: int = 1
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return traffic.model_calls(self.script) >= self.times


@dataclass(frozen=True)
class Told:
    """That script's agent has been sent this text."""

    text: str
    script: str = MAIN
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return traffic.saw(self.text, self.script)


@dataclass(frozen=True)
class Exists:
    """This file exists. A relative path starts at the folder in which the command runs."""

    path: Path | str
    timeout: float = 30

    def met(self, traffic: Traffic) -> bool:
        return Path(self.path).exists()


Condition = Asked | Told | Exists


@dataclass(frozen=True)
class Step:
    actions: tuple[Action, ...] = ()
    failure: Failure | None = None
    after: Condition | None = None
    delay: float = 0
    usage: Usage = Usage()


Script = Sequence[Step]


class Options(TypedDict, total=False):
    """What any step takes. The answer is kept back until `after` is met, and then for `delay` seconds."""

    after: Condition
    delay: float
    usage: Usage


def say(text: str, **options: Unpack[Options]) -> Step:
    return Step((Say(text),), **options)


def shell(command: str, background: bool = False, **options: Unpack[Options]) -> Step:
    return Step((Shell(command, background),), **options)


def delegate(
    brief: str, background: bool = False, extra: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Step:
    """Start a helper. `extra` goes into the host's own tool input, such as `{"isolation": "worktree"}`."""
    return Step((Delegate(brief, background, extra or {}),), **options)


def report(text: str, **options: Unpack[Options]) -> Step:
    """End a helper in the way that its host asks for: plain text, or a call of the tool offered for it."""
    return Step((Report(text),), **options)


def handback(text: str, **options: Unpack[Options]) -> Step:
    """Call the tool with which a Claude Code helper reports in auto mode."""
    return tool("SubagentHandback", {"message": text}, **options)


def message(to: str, text: str, **options: Unpack[Options]) -> Step:
    """Write to the helper that took the script `to`. Claude Code and Codex take their own names too."""
    return Step((Message(to, text),), **options)


def tool(name: str, input: Mapping[str, Any], **options: Unpack[Options]) -> Step:
    """Call any tool by the host's name for it (`namespace.name` where Codex has a namespace)."""
    return Step((Tool(name, input),), **options)


def http_error(
    status: int, text: str = "scripted failure", headers: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> Step:
    """Fail one call. Claude Code tries again after a 400 or a 403, and Copilot after a 401, a 429 or a 500."""
    return Step(failure=Failure(status, text, headers or {}), **options)
