"""What a runner does to a run: it starts sessions, waits out usage limits, and leaves."""

from stoprule.core import budget as budgets
from stoprule.core import events, progress, runs, undelivered
from stoprule.core.change import Change
from stoprule.core.progress import GitState
from stoprule.core.records import LIVE, UNFINISHED, BackOff, Budget, Run, SessionEntry
from stoprule.core.runs import unfinished
from stoprule.record import replace

LONGEST_BACK_OFF = 900  # seconds
_LONG_LIMIT = 1800  # seconds of a usage limit that a person should know of
_LAST_WORDS = 2000  # characters
_SESSIONS = 200


def with_runner(run: Run, session: str | None, restart: str) -> Run:
    return replace(unfinished(run), runner=session, restart=restart)


def hand_to(run: Run, session: str) -> Run:
    """The runner has started another session, or the host has named its own."""
    named = [replace(each, id=session) if each.id == run.runner else each for each in run.sessions]
    return replace(unfinished(run), runner=session, owner=session, sessions=named)


def before_session(run: Run, seen: GitState, is_first: bool) -> Run:
    """Progress made so far must not count for the runner's next session."""
    run = progress.use_up(progress.follow(unfinished(run), seen), seen)
    return replace(run, progress=replace(run.progress, fresh=is_first))


def begin_session(run: Run, budget: Budget) -> Change:
    run = undelivered.given(runs.wake(unfinished(run)))
    run = replace(run, denied="", unit=run.unit and replace(run.unit, turns=run.unit.turns + 1))
    return Change(run, budgets.charge(budget, "starts"))


def host_session_begins(run: Run, session: SessionEntry) -> Run:
    sessions = [*run.sessions, session][-_SESSIONS:]
    return replace(unfinished(run), runner=session.id, owner=session.id, sessions=sessions)


def host_exited(run: Run, dollars: float | None, seconds: float, last_words: str, denied: str) -> Run:
    """The run may be done by now, and its last session still belongs in its review."""
    total = run.dollars if dollars is None else (run.dollars or 0) + dollars
    run = replace(run, dollars=total, seconds=run.seconds + seconds, denied=denied or run.denied)
    return replace(run, last_words=last_words[-_LAST_WORDS:] or run.last_words)


def stalled(run: Run, why: str) -> Run:
    return replace(run, progress=replace(run.progress, why_stalled=why))


def with_users_files(run: Run, uncommitted: list[str]) -> Run:
    """What is uncommitted as a runner starts is the user's, unless the last runner's agent left it."""
    place = run.place
    if place.agents_files is None:  # the last runner was killed
        users = [name for name in uncommitted if name in place.users_files]
    else:
        users = [name for name in uncommitted if name not in place.agents_files]
    return replace(run, place=replace(place, users_files=users, agents_files=None))


def with_users_copy(run: Run, ref: str) -> Run:
    return replace(run, place=replace(run.place, users_copy=ref))


def with_agents_files(run: Run, uncommitted: list[str]) -> Run:
    agents = [name for name in uncommitted if name not in run.place.users_files]
    return replace(run, place=replace(run.place, agents_files=agents))


def waits(run: Run, what: str) -> Run:
    return replace(run, state="waiting", reason=f"its runner is waiting for {what}") if run.state in LIVE else run


def back_off_seconds(waited: float, first: float, most_hours: float) -> float | None:
    """The next pause at a usage limit, after `waited` seconds in all. Each is twice the last; None gives up."""
    return None if waited >= most_hours * 3600 else max(first, min(waited + first, LONGEST_BACK_OFF))


def back_off(run: Run, why: str, seconds: float, now: float, resets_at: float | None = None) -> Change:
    change, before = runs.move(run, "limited", "usage_limit", why), run.back_off
    lasts = max(before.waited, (resets_at or now) - now) >= _LONG_LIMIT
    so_far = BackOff(waited=before.waited + seconds, told=before.told or lasts)
    run = replace(change.after(run), retry_at=now + seconds, back_off=so_far)
    return Change(change, run, events.LimitLasts(run=run, resets_at=resets_at) if lasts and not before.told else None)


def limit_is_over(run: Run) -> Run:
    return replace(run, back_off=BackOff()) if run.state in LIVE else run


def left(run: Run, how: str | None) -> Change:
    """Pause a run whose runner has exited. `how` says how the runner was ended; None for a person's Ctrl-C."""
    if not run.runner or run.state not in UNFINISHED:
        return Change()
    change = runs.pause(run, "runner", f"its runner {how or 'was interrupted'}")
    alone = replace(change.after(run), runner=None, owner=None)
    return Change(change, alone, events.RunnerLeft(run=alone, abandoned=how if runs.is_under_way(run) else None))
