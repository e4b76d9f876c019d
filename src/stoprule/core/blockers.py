"""When reports are one blocker, what answers a report, and who owns the fix."""

from __future__ import annotations

from stoprule.core.model import Blocker, Fire, Reading
from stoprule.detect import subject
from stoprule.detect.subject import is_fix_of, mentions, names, same_problem

SILENCE = 2 * 3600  # seconds after which an owner's claim lapses
MAX_OWNERS = 3


def same(blocker: Blocker, reading: Reading) -> bool:
    """A true hold never joins a problem of ours, nor the other way round."""
    same_side = (blocker.verdict == "true_hold") == (reading.verdict == "true_hold")
    alike = reading.evidence == blocker.evidence and bool(reading.subject)
    return same_side and (alike or same_problem(blocker.kind, blocker.subject, reading.kind, reading.subject))


def still_stuck_on(blocker: Blocker, reading: Reading) -> bool:
    """An owner was sent to one problem, so its blocked report is about that one unless it clearly names another."""
    vague = reading.verdict == "other_blocker" or not reading.subject
    return reading.verdict != "true_hold" and (vague or reading.kind == blocker.kind or same(blocker, reading))


def hands_over(text: str, blocker: Blocker) -> bool:
    return subject.hands_over(text, blocker.label, blocker.subject)


def fixes(claim: str | None, report: str, blocker: Blocker) -> str | None:
    """The claim of a fix, if it is about this blocker."""
    return claim if claim and is_fix_of(claim, report, blocker.label, blocker.subject) else None


def helper_answers(fire: Fire, helper_started: float) -> bool:
    return helper_started >= fire.at


def message_answers(fire: Fire, blocker: Blocker, recipients: list[str], text: str) -> bool:
    named = names(text, blocker.label, blocker.subject)
    return fire.reporter in recipients or named or mentions(text, fire.subject)


def can_be_owned(blocker: Blocker) -> bool:
    return blocker.state == "open" and blocker.verdict != "true_hold"


def is_silent(blocker: Blocker, now: float) -> bool:
    return blocker.state == "owned" and now - blocker.owner_heard > SILENCE


def needs_a_person(blocker: Blocker) -> bool:
    return blocker.failed_owners >= MAX_OWNERS
