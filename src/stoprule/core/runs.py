"""Every change of a run's state and owner. A run that is done or cancelled never changes again."""

from stoprule.core import budget as budgets
from stoprule.core import events, progress, undelivered
from stoprule.core.change import Change
from stoprule.core.progress import Layout
from stoprule.core.records import (
    LIVE,
    PAUSED,
    UNFINISHED,
    Author,
    BackOff,
    Budget,
    Escalation,
    Question,
    Resource,
    Run,
    RunState,
)
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.record import Literal, replace

_QUIET = 600  # seconds before a person is told of the same kind of idleness again
_MESSAGES = 10
_TOLD = 200  # sessions remembered


def unfinished(run: Run) -> Run:
    if run.state not in UNFINISHED:
        raise Refusal(f"Run {run.name} is {run.state}; start a new one with `stoprule run start {run.name}`.")
    return run


def is_under_way(run: Run) -> bool:
    """Whether the run is live, or will be again by itself."""
    return run.state in LIVE or run.state == "limited"


def awaits_an_answer(run: Run) -> bool:
    """Whether the run has stopped with nothing left but an open question or parked units."""
    return run.escalation is not None and (run.escalation.rule == "parked" or bool(run.escalation.hold))


def stopped_for_its_units(run: Run) -> bool:
    return bool(run.escalation and run.escalation.for_units)


def needs_a_person(run: Run, children: list[Run]) -> bool:
    """Whether nothing will happen until a person acts."""
    if run.state not in UNFINISHED or run.state == "limited":
        return False
    if run.state not in LIVE:
        return True
    return not (run.runner or is_on_a_child(run, children) or (run.owner and not run.nudge))


def is_on_a_child(run: Run, children: list[Run]) -> bool:
    """Whether the run's owner has left it for a child run, and will come back."""
    return any(child.owner and child.owner == run.left_by for child in children)


def start(run: Run, budget: Budget, ancestors: list[Run], session: str | None, other: Run | None) -> Change:
    """`other` is the run that the session owns now. A child's mere existence is no progress for its ancestors."""
    existence = [progress.child_mark(run, run.progress.last_tree)]
    change = Change(run, budget, *(progress.discount(unfinished(each), existence) for each in ancestors))
    change = Change(change, take(run, budget, session, other and change.after(other)))
    return Change(change, events.RunStarted(run=change.after(run), session=session))


def may_start_again(run: Run, layout: Layout, session: str | None, its_checkout_exists: bool) -> bool:
    """Whether starting a run of the same name means this run. From another worktree it means other work."""
    is_its_own = bool(session) and session in (run.owner, run.former_owner)
    return is_its_own or not its_checkout_exists or layout.checkout.root in (run.place.checkout, run.place.home)


def resume(
    run: Run, budget: Budget, layout: Layout, session: str | None, other: Run | None, its_checkout_exists: bool
) -> Change:
    """A person at a terminal has no session, so the run keeps its owner."""
    if not its_checkout_exists and layout.has_commit:  # its worktree was removed, or the repository was moved
        run = progress.bind(replace(run, project=layout.checkout.project), layout)
    in_project = layout.checkout.project == unfinished(run).project
    if not (its_checkout_exists or in_project):
        raise Refusal(
            f"The checkout of run {run.name}, {run.place.checkout}, no longer exists; resume it from the repository's "
            f"new place, or end it with `stoprule run cancel {run.name}`."
        )
    if is_already_resumed(run, session):
        place = run.place
        has_strayed = layout.checkout.root in place.foreign_checkouts or layout.head.branch in place.foreign_branches
        return Change(progress.bind(run, layout) if session and in_project and has_strayed else run, budget)
    change = Change(run, budget, take(run, budget, session, other) if session else None)
    run = change.after(run)
    if in_project and (session or not its_checkout_exists):
        run = progress.bind(run, layout)
    change = Change(change, activate(run, "command"))
    if run.owner and not session:
        return Change(change, in_need_of_a_nudge(change.after(run), "a resume from outside its session"))
    return change


def is_already_resumed(run: Run, session: str | None) -> bool:
    return run.state in LIVE and session in (None, run.owner)


def take(run: Run, budget: Budget, session: str | None, other: Run | None) -> Change:
    """Make a session the owner. A session owns one run at a time, so it gives up `other`."""
    if other and other.id == unfinished(run).id:
        return Change()
    change = Change()
    if other:
        change = release(replace(other, told=[session or ""], left_by=session), f"its owner took up run {run.name}")
        if run.parent == other.id and other.state in LIVE:
            change = Change(change, replace(change.after(other), reason=f"its owner is on the child run {run.name}"))
    if session and session != run.runner:  # a runner counts its own starts, and leaves when it loses the run
        if session not in (run.former_owner, run.left_by):
            change = Change(change, budgets.charge(budget, "starts"))
        run = replace(run, runner=None, restart=None)
    former = run.owner or run.former_owner
    run = replace(unfinished(run), owner=session, former_owner=None, left_by=None, told=[], nudge=None)
    return Change(change, run, events.RunTaken(run=run, session=session, former=former))


def take_back(run: Run, budget: Budget, session: str) -> Change:
    """The owner has come back, from a child run or by resuming its session."""
    change = take(run, budget, session, None)
    return Change(change, wake(change.after(run)))


def returns_to(parent: Run, child: Run) -> bool:
    """Whether the session that has ended the child had left the parent for it."""
    return parent.state in LIVE and not parent.owner and bool(child.owner) and parent.left_by == child.owner


def release(run: Run, why: str, abandoned: bool = False) -> Change:
    freed = replace(unfinished(run), owner=None, nudge=None)
    if run.state in LIVE and not run.runner:
        freed = replace(freed, state="active", reason=f"unfinished, owner gone: {why}")
    return Change(freed, events.RunReleased(run=freed, session=run.owner, text=why, abandoned=abandoned))


def session_ended(run: Run, now: float) -> Change:
    just_told = run.nudge and now - run.nudged.get("api_failure", 0) < _QUIET
    why = "its session ended" + (f" after {run.nudge}" if run.nudge else "")
    change = end_back_off(run, "session_ended")  # nothing is left to wake
    run = replace(change.after(run), former_owner=run.owner)
    return Change(change, release(run, why, abandoned=run.state in LIVE and not just_told))


def is_unowned_in(run: Run, checkout: str, session: str) -> bool:
    """Whether a session in this checkout has yet to hear that nobody is working on the run."""
    return not (run.owner or run.runner) and run.place.checkout == checkout and session not in run.told


def told_how_to_resume(run: Run, session: str) -> Run:
    return replace(unfinished(run), told=[*run.told, session][-_TOLD:])


def wake(run: Run) -> Run:
    """The owner is at work again."""
    return replace(run, state="active", reason=None, nudge=None) if run.state in LIVE else run


def person_typed(run: Run, switch: Literal["pause", "resume"] | None, now: float) -> Change:
    """Any message resets the count of stalls, and ends a back-off."""
    if run.state in PAUSED and switch == "resume":
        return activate(run, "person")
    change = end_back_off(run, "person")
    if (run := change.after(run)).state in LIVE:
        run = wake(progress.with_stalls(run, 0))
        change = Change(change, run, events.PersonTyped(run=run, session=run.owner))
    is_asked = switch == "pause" and run.state in UNFINISHED
    return Change(change, pause(run, "person", "a person asked for it", now) if is_asked else None)


def tell(run: Run, text: str, by: Author, is_spent: bool) -> Change:
    """An escalated run can go on, unless its budget is spent. One that a person paused stays paused."""
    run = replace(unfinished(run), told_by_people=[*run.told_by_people, text][-_MESSAGES:])
    change = Change(run := undelivered.added(run, undelivered.MESSAGE))
    if run.state == "escalated" and not is_spent:
        change = can_go_on(run, "told", "a person has written to it", by.session)
    return Change(change, events.RunTold(run=change.after(run), session=by.session, text=text, author=by))


def takes_news(run: Run) -> bool:
    """Whether the run goes on once its owner or runner gets a message."""
    return is_under_way(run) or run.state == "ready"


def owner_heard(run: Run, from_a_person: bool) -> Change:
    """The owner was woken with a pending message."""
    if run.state == "ready":
        return activate(run, "answer")
    return Change(wake(progress.with_stalls(run, 0) if from_a_person else run)) if run.state in LIVE else Change()


def waits_in_a_chain(run: Run) -> bool:
    return run.state == "waiting" and run.waits_for == "run wait"


def fall_idle(run: Run, idle: events.RunIdle, marks: list[str], now: float, has_runner: bool) -> Change:
    """A person is not told of the same idleness again for a while, unless the run has made progress since.

    Under a runner nobody is told, because the runner watches its own session.
    """
    if run.state not in LIVE:
        return Change()
    is_news = not has_runner and (marks != run.nudged_at or now - run.nudged.get(idle.kind, 0) > _QUIET)
    if is_news and not idle.may_pass:
        run = replace(run, nudged=run.nudged | {idle.kind: now}, nudged_at=marks)
    run = run if has_runner else in_need_of_a_nudge(run, idle.text or "")
    return Change(run, replace(idle, run=run, session=run.owner, is_news=is_news))


def activate(run: Run, rule: str) -> Change:
    fresh = replace(run, progress=replace(run.progress, stalls=0, fresh=True), gates=replace(run.gates, rounds={}))
    return move(replace(fresh, back_off=BackOff()), "active", rule)


def pause(
    run: Run, by: Literal["person", "agent", "runner"], reason: str | None, now: float = 0, is_asked: bool = False
) -> Change:
    """A pause that a person gave or asked for replaces an escalation, so that no answer wakes the run."""
    if unfinished(run).escalation and (by == "person" or is_asked):
        reason = "; ".join(filter(None, [reason, f"it had escalated: {run.reason}"]))
    elif not takes_news(run):
        return Change(replace(run, paused_by_a_person=now) if by == "person" else None)
    paused = replace(run, paused_by_a_person=now if by == "person" or is_asked else None)
    return move(paused, "paused", by, reason, by_agent=by == "agent")


def is_stopped_by(run: Run, question: Question) -> bool:
    stopped_on = run.escalation and run.escalation.hold  # an answer to any of its questions may give it work again
    return (stopped_on == question.id and not stopped_for_its_units(run)) or bool(
        stopped_on and question.author and run.id in question.runs
    )


def question_closed(run: Run, question: Question, rule: str) -> Change:
    if not is_stopped_by(run, question):
        return Change()
    return can_go_on(run, rule, f"{question.label} is closed", question.author.session if question.author else None)


def escalate(
    run: Run, why: Diagnosis, question: int | None = None, lacks: Resource | None = None, for_units: bool = False
) -> Change:
    """Hand the run to a person, who is not told the same thing twice."""
    escalation = Escalation(cause=why.cause, rule=why.rule, hold=question, lacks=lacks, for_units=for_units)
    if (run.escalation, run.reason) == (escalation, why.reason):
        return Change()
    run = replace(run, escalation=escalation, plan=run.plan and replace(run.plan, stalls=0, crashes=0))
    return move(run, "escalated", why.rule, why.reason, evidence=why.evidence)


def finish(run: Run, doubt: str | None, flags: list[str] | None = None) -> Change:
    """`doubt` says why its green checks do not vouch for what it committed."""
    gates = replace(run.gates, verified=not doubt, phase=[run.gates.phase, *run.gates.phases][-1])
    run = replace(run, runner=None, gates=gates, plan=run.plan and replace(run.plan, ticked=run.plan.size))
    return move(run, "done", "gate", doubt and f"unverified: {doubt}", flags=flags)


def cancel(run: Run, by_agent: bool) -> Change:
    if run.state == "cancelled":
        return Change()
    run = replace(run, runner=None, owner=None if run.runner else run.owner)
    return move(run, "cancelled", "command", by_agent=by_agent)


def with_goal(run: Run, goal: str) -> Run:
    return replace(unfinished(run), goal=goal or run.goal)


def without_commits(run: Run) -> Run:
    if run.plan:
        raise Refusal(f"Run {run.name} has a plan, whose ticks count only once committed; leave out `--no-commit`.")
    return replace(unfinished(run), progress=replace(run.progress, commits=False))


def move(
    run: Run,
    state: RunState,
    rule: str,
    reason: str | None = None,
    by_agent: bool = False,
    evidence: str = "",
    flags: list[str] | None = None,
) -> Change:
    """A unit's change of state is not logged, because the plan's table logs the step that follows from it."""
    escalation = run.escalation if state == "escalated" else None
    run = replace(unfinished(run), state=state, reason=reason, escalation=escalation, nudge=None, retry_at=None)
    run = replace(run, paused_by_a_person=run.paused_by_a_person if state == "paused" else None)
    event = events.RunMoved(run=run, session=run.owner, rule=rule, by_agent=by_agent, evidence=evidence)
    if not run.unit:
        event = replace(event, kind="resumed" if state == "active" else run.shown_state, flags=flags or [])
    return Change(run, event)


def end_back_off(run: Run, rule: str) -> Change:
    return move(run, "active", rule) if run.state == "limited" else Change()


def can_go_on(run: Run, rule: str, why: str, by_session: str | None) -> Change:
    """The run is active at once if its owner brought the news. Otherwise its clock stays stopped until delivery."""
    if by_session and by_session == run.owner:
        return activate(run, rule)
    return move(run, "ready", rule, f"{why}, so it can be resumed")


def in_need_of_a_nudge(run: Run, why: str) -> Run:
    return replace(run, nudge=why, reason=f"needs a nudge after {why}")
