"""A notification is tried until every target has it, with growing pauses."""

from stoprule.core import events
from stoprule.core.change import Change
from stoprule.core.records import Note
from stoprule.record import replace

GIVE_UP_AFTER = 12  # tries
_PAUSES = (0, 30, 120, 600, 3600)  # seconds before each further try


def cancelled(note: Note) -> Note:
    return replace(note, state="cancelled")


def due_at(note: Note, moment: float) -> Note:
    return replace(note, state="queued", due=moment)


def tried(note: Note, errors: dict[str, str | None], now: float) -> Change:
    """`errors` has an entry for each target that was tried."""
    error = "; ".join(filter(None, errors.values())) or None
    note = replace(
        note,
        reached=note.reached + [key for key in errors if not errors[key]],
        error=error,
        due=now + _PAUSES[min(note.tries, len(_PAUSES) - 1)],
        tries=note.tries + 1,
        state="sent" if not error else "abandoned" if note.tries + 1 >= GIVE_UP_AFTER else "queued",
    )
    event = events.NoteTried(
        kind="notify_failed" if error else "notified", project=note.project, text=error or note.title
    )
    return Change(note, event)
