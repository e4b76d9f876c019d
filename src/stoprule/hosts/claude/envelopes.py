"""The wrappers in which Claude Code hands a helper's report to the coordinator, as if it were a prompt."""

from __future__ import annotations

from stoprule.hosts import wire
from stoprule.record import Record, replace

TAGS = ("task-notification", "agent-message", "teammate-message")
_HAND_BACK = "[Subagent hand-back]"
_NO_HELPERS = ("Background command", "Monitor", "MCP task")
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
    """The helpers' reports in a prompt. The notification of a background shell or MCP call has none."""
    found, prompt, start = [], prompt.lstrip(), 0
    while tag := _tag_at(prompt, start):
        end = prompt.find(f"</{tag}>", start)
        body = prompt[start:] if end < 0 else prompt[start:end]
        found += _notification(body) if tag == "task-notification" else [_message(tag, body)]
        if end < 0 or (start := prompt.find("<", end + 1)) < 0:
            break
    return found


def is_pointer(text: str) -> bool:
    """After a hand-back the host sends only a note that the report came by another route."""
    return text.lstrip().startswith(_POINTER)


def _tag_at(prompt: str, start: int) -> str | None:
    return next((tag for tag in TAGS if prompt.startswith((f"<{tag}>", f"<{tag} "), start)), None)


def _notification(body: str) -> list[Envelope]:
    result, summary = _between(body, "<result>", "</result>"), _between(body, "<summary>", "</summary>")
    if is_pointer(result) or summary.startswith(_NO_HELPERS) or not (result or summary.startswith("Agent ")):
        return []
    envelope = Envelope(
        route="task_notification",
        helper=_between(body, "<task-id>", "</task-id>"),
        text=_unescape(result),
        failed=_between(body, "<status>", "</status>") not in ("completed", ""),
        worktree=_unescape(_between(body, "<worktreePath>", "</worktreePath>")) or None,
    )
    if not summary.startswith(("Dynamic workflow", "Workflow")):
        return [envelope]
    texts = wire.reports_in(
        _workflow_result(envelope.text, _unescape(_between(body, "<output-file>", "</output-file>")))
    )
    # Each report gets its own helper id, or a later one would count as the same helper's newer report.
    helpers = [envelope.helper, *(f"{envelope.helper}-{number}" for number in range(2, len(texts) + 1))]
    return [replace(envelope, helper=helper, text=text) for helper, text in zip(helpers, texts or [""], strict=True)]


def _workflow_result(result: str, output_file: str) -> object:
    """A workflow's result is JSON. A long one is cut short in the notification, and is whole in the output file."""
    if result.endswith(f"full result in {output_file})"):
        return wire.json_object(wire.saved_text(output_file)).get("result", result)
    return wire.decoded(result)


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
