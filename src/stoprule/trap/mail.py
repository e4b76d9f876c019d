"""What is waiting to be said to a session: reminders of its reports, and news from elsewhere."""

from __future__ import annotations

from stoprule.config.settings import Settings
from stoprule.core.model import Blocker, Fire
from stoprule.messages import trap as words
from stoprule.store.db import Store
from stoprule.trap.fires import mark_reminded

_MOST = 20  # lines kept for a session that is not listening


def post(store: Store, key: str, line: str, is_answer: bool = False) -> None:
    session = store.session(key)
    session.mail = [*session.mail, line][-_MOST:]
    session.has_mail, session.has_answer = True, session.has_answer or is_answer


def collect(store: Store, key: str) -> list[str]:
    session = store.session(key)
    lines, session.mail, session.has_mail, session.has_answer = session.mail, [], False, False
    return lines


def reminders(store: Store, fires: list[Fire], settings: Settings) -> list[str]:
    """One reminder for each blocker among these fires."""
    lines = []
    for fire in {fire.blocker: fire for fire in fires}.values():
        blocker = store.blockers[fire.blocker]
        lines += words.reminder(fire, blocker, _known_fixes(fire, blocker, settings))
    for fire in fires:
        mark_reminded(fire)
    return lines


def open_blockers(store: Store, project: str, session: str) -> list[Blocker]:
    return [
        each for each in store.blockers.where("state = 'open' AND project = ?", project) if session in each.sessions
    ]


def unowned(store: Store, project: str, session: str, besides: list[Fire]) -> list[str]:
    """A line for each other problem that this session reported and nobody owns."""
    mentioned = [fire.blocker for fire in besides]
    blockers = [blocker for blocker in open_blockers(store, project, session) if blocker.id not in mentioned]
    return [words.still_unowned(blocker) for blocker in blockers[-5:]]


def _known_fixes(fire: Fire, blocker: Blocker, settings: Settings) -> list[str]:
    facts = " ".join([fire.evidence, blocker.kind, *blocker.subject]).lower()
    return [known["fix"] for known in settings.fixes if all(word in facts for word in known["when"].lower().split())]
