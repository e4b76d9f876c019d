"""What a host tells the hook and what the hook answers, in words that belong to no host."""

from __future__ import annotations

from stoprule.core.records import HelperMode
from stoprule.record import Literal, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

HostEventKind = (
    Literal["stop", "prompt", "start", "end", "listening", "failure", "permission", "command", "delegating"]
    | Literal["delegated", "delegation_failed", "messaged", "helper_start", "helper_stop", "report", "limit_over"]
)


class HostEvent(Record):
    """One thing that happened. Each kind uses the fields that are listed for it.

    stop               text (the last message), planning, running, teammates, shells, wakeups, scheduled,
                       sandboxed, loses_helpers
    prompt             text, typed by a person
    start              text: "compact" after a compaction
    end                final (if not, a helper that is still at work will wake the session)
    listening          nothing, but the coordinator can be told its news
    failure            text: why the API failed; passes (with time, as a usage limit does); resets_at
    limit_over         nothing: the host goes on by itself after a usage limit
    permission         text: what the host is asking a person to allow
    command            text: a shell command about to run; unsigned_at
    delegating         call, text (the brief), helper and mode if known: the coordinator is about to start a helper
    delegated          call, text, helper, name, mode
    delegation_failed  call, failed (the helper had begun to work)
    messaged           helper (the recipient), text, resumed
    helper_start       helper
    helper_stop        helper, text
    report             helper, text, final (the helper has ended), failed, worktree, mode (if it counts only in that)
    """

    kind: HostEventKind
    session: str
    cwd: str
    agent: str | None = None  # the helper in which the event happened; None in the coordinator
    audible: bool = False  # context in the hook's reply reaches the coordinator
    attended: bool = False  # the host says that the session is interactive
    transcript: str | None = None
    text: str = ""

    helper: str = ""
    name: str | None = None
    call: str | None = None
    mode: HelperMode | None = None
    resumed: bool = False
    final: bool = True
    failed: bool = False
    passes: bool = False
    resets_at: float | None = None
    worktree: str | None = None
    unsigned_at: float | None = None  # when the command was requested, if the host does not say by which agent

    planning: bool = False
    running: list[str] | None = None  # the helpers at work; None if the host does not say
    teammates: bool = False  # the session has teammates, at work or idle
    shells: list[str] = []  # background commands
    scheduled: list[str] = []  # the prompts that the session has scheduled for itself
    wakeups: list[float] = []  # when one-shot wake-ups are due
    # whether the agent's shell is sandboxed and the hook is not; looked up only when needed
    sandboxed: Callable[[], bool] = bool
    loses_helpers: bool = False  # the host exits at this stop


class Reply(Record):
    keep_going: str | None = None  # hold the stop, with this message
    refuse: str | None = None  # refuse the tool call
    context: str | None = None  # for the agent
    notice: str | None = None  # for the person
