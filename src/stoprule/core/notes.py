"""A notification is tried until every target has it, with growing pauses."""

from stoprule.core import events
from stoprule.core.change import Change
from stoprule.core.records import Note, Run
from stoprule.record import replace

ESCALATIONS = ("escalated", "parked")  # a parked unit is an escalated run
GIVE_UP_AFTER = 12  # tries
_PAUSES = (0, 30, 120, 600, 3600)  # seconds before each further try


def cancelled(note: Note) -> Note:
    return replace(note, state="cancelled")


def due_at(note: Note, moment: float) -> Note:
    return replace(note, state="queued", due=moment)


def with_code(note: Note, hashed: str) -> Note:
    return replace(note, codes=[*note.codes, hashed])


def codes_used(note: Note) -> Note:
    return replace(note, is_answered=True)


def replied(note: Note, message: str) -> Note:
    return replace(note, replies=[*note.replies, message])


def stands_for(note: Note, run: Run, its_notes: list[Note]) -> bool:
    """Whether the run still waits in the escalation that this note told of."""
    latest = max((each.id for each in its_notes if each.event in ESCALATIONS), default=None)
    return run.escalation is not None and not run.escalation.hold and note.id == latest and not note.is_answered


def tried(note: Note, errors: dict[str, str | None], now: float) -> Change:
    """`errors` has an entry for each target that was tried."""
    error = "; ".join(filter(None, errors.values())) or None
    is_last_try = note.tries + 1 >= GIVE_UP_AFTER
    note = replace(
        note,
        reached=note.reached + [key for key in errors if not errors[key]],
        error=error,
        due=now + _PAUSES[min(note.tries, len(_PAUSES) - 1)],
        tries=note.tries + 1,
        # `note.state` may be "cancelled" by now
        state="sent" if not error else "abandoned" if is_last_try else note.state,
    )
    event = events.NoteTried(
        kind="notify_failed" if error else "notified", project=note.project, text=error or note.title
    )
    return Change(note, event)
