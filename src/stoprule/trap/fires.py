"""A fire is answered once and holds a stop at most once."""

from __future__ import annotations

from stoprule.core.model import Blocker, Fire
from stoprule.store.db import Store

_TOLD_TO_LEAVE_IT = ("has_owner", "with_a_person")


def open_in(store: Store, session: str) -> list[Fire]:
    """The session's fires that still need a reminder or an answer."""
    return store.fires.where("stage IN ('due', 'held') AND session = ?", session)


def unanswered_in(store: Store, session: str) -> list[Fire]:
    return [fire for fire in open_in(store, session) if not fire.answer]


def answer(store: Store, fire: Fire, how: str) -> None:
    if fire.answer:
        return
    fire.answer, fire.answered = how, store.now
    if fire.reminded or how not in _TOLD_TO_LEAVE_IT:
        fire.stage = "closed"
    store.log("answered", fire.project, fire.session, None, how, fire=fire.id, blocker=f"B{fire.blocker}")


def answer_all(store: Store, blocker: Blocker, how: str, session: str | None) -> None:
    """`session` acted on the blocker. With None, a person did."""
    for fire in store.fires.where("blocker = ?", blocker.id):
        elsewhere = session not in (None, fire.session)
        answer(store, fire, "has_owner" if elsewhere and blocker.state == "owned" else how)


def mark_reminded(fire: Fire) -> None:
    fire.reminded = True
    if fire.answer:
        fire.stage = "closed"


def reopen(fire: Fire) -> None:
    """It needs an answer again. It has had its hold, or it gets one."""
    fire.answer, fire.answered, fire.reminded = None, None, False
    fire.stage = "held" if fire.was_held else "due"


def reopen_bystanders(store: Store, blocker: Blocker, besides: str | None) -> None:
    """Whoever was told to leave this to its owner has to see to it now."""
    for fire in store.fires.where("blocker = ?", blocker.id):
        if fire.answer == "has_owner" and fire.session != besides:
            reopen(fire)
