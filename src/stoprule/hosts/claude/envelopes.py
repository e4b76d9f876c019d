"""The wrappers in which Claude Code hands a helper's report to the coordinator, as if it were a prompt."""

from __future__ import annotations

from stoprule.record import Record

TAGS = ("task-notification", "agent-message", "teammate-message")
_HAND_BACK = "[Subagent hand-back]"
_POINTER = "This agent's report was delivered to you as a message"


class Envelope(Record):
    route: str  # task_notification, hand_back, message or teammate
    helper: str
    text: str
    final: bool = True
    failed: bool = False
    worktree: str | None = None


def is_machine_made(prompt: str) -> bool:
    return bool(_tag_at(prompt.lstrip(), 0))


def reports(prompt: str) -> list[Envelope]:
    """The helpers' reports in a prompt. A background shell's notification holds none."""
    found, prompt, start = [], prompt.lstrip(), 0
    while tag := _tag_at(prompt, start):
        end = prompt.find(f"</{tag}>", start)
        body = prompt[start:] if end < 0 else prompt[start:end]
        if envelope := _notification(body) if tag == "task-notification" else _message(tag, body):
            found.append(envelope)
        if end < 0 or (start := prompt.find("<", end + 1)) < 0:
            break
    return found


def is_pointer(text: str) -> bool:
    """After a hand-back the host sends only a note that the report came by another route."""
    return text.lstrip().startswith(_POINTER)


def _tag_at(prompt: str, start: int) -> str | None:
    return next((tag for tag in TAGS if prompt.startswith((f"<{tag}>", f"<{tag} "), start)), None)


def _notification(body: str) -> Envelope | None:
    result, summary = _between(body, "<result>", "</result>"), _between(body, "<summary>", "</summary>")
    if not summary.startswith("Agent ") and (not result or summary.startswith(("Background command", "Monitor"))):
        return None
    if is_pointer(result):
        return None
    return Envelope(
        route="task_notification",
        helper=_between(body, "<task-id>", "</task-id>"),
        text=_unescape(result),
        failed=_between(body, "<status>", "</status>") not in ("completed", ""),
        worktree=_unescape(_between(body, "<worktreePath>", "</worktreePath>")) or None,
    )


def _message(tag: str, body: str) -> Envelope:
    opening, _, text = body.partition(">")
    sender = _between(opening, 'from="', '"') or _between(opening, 'teammate_id="', '"')
    if tag == "teammate-message":
        return Envelope(route="teammate", helper=sender, text=text.strip(), final=False)
    preamble, marker, report = text.partition("The report follows:")
    if not (marker and _HAND_BACK in preamble):
        return Envelope(route="message", helper=sender, text=text.strip(), final=False)
    lines = [line.removeprefix("  ") for line in report.split("\n") if not line.startswith("  [harness:")]
    return Envelope(route="hand_back", helper=sender, text="\n".join(lines).strip())


def _between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0]


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
