"""What a run leaves to look at: the command's output, and every call that the model got."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

MAIN = "main"
SIDE = "side"  # the host's own calls, such as for a title or a summary
UNSCRIPTED = "unscripted"  # a helper whose brief holds no key

Json = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    by_model: bool
    text: str


@dataclass(frozen=True)
class Request:
    script: str
    turns: Sequence[Turn]
    headers: dict[str, str]
    body: Json

    @property
    def told(self) -> str:
        """All that the model did not write itself: instructions, prompts, tool results and what hooks added."""
        return "\n".join(turn.text for turn in self.turns if not turn.by_model)

    @property
    def news(self) -> str:
        """What came after the model's last answer."""
        latest = list(takewhile(lambda turn: not turn.by_model, reversed(self.turns)))
        return "\n".join(turn.text for turn in reversed(latest))


@dataclass(frozen=True, repr=False)
class Traffic:
    log: Sequence[Request]

    def requests(self, script: str = MAIN) -> list[Request]:
        return [request for request in self.log if request.script == script]

    def model_calls(self, script: str = MAIN) -> int:
        return len(self.requests(script))

    def saw(self, text: str, script: str = MAIN) -> bool:
        return any(text in request.told for request in self.requests(script))

    def times_told(self, text: str, script: str = MAIN) -> int:
        """How many calls brought the text anew. Hosts resend the history, and Claude Code gives a hold twice."""
        return sum(text in request.news for request in self.requests(script))


@dataclass(frozen=True, repr=False)
class Result(Traffic):
    returncode: int
    stdout: str
    stderr: str
    timed_out: bool
    leftovers: Sequence[str]  # the command lines of processes that outlived the command, and were then killed

    @property
    def records(self) -> list[Json]:
        """The output, for a command that prints a JSON object a line."""
        return [json.loads(line) for line in self.stdout.split("\n") if line.startswith("{")]

    def __repr__(self) -> str:
        ending = "timed out" if self.timed_out else f"exit {self.returncode}"
        calls = [request.script for request in self.log]
        return f"<{ending}, model calls {calls}, stdout {self.stdout[-1000:]!r}, stderr {self.stderr[-1000:]!r}>"
