"""A session stops: gather the facts, ask the Stop table, and act on its verdict."""

from stoprule.config import settings
from stoprule.core import budget, progress, sessions, stop
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.progress import GitState
from stoprule.core.records import LIVE, Helper, Run
from stoprule.core.stop import Diagnosis, Facts, StopJudged, Verdict
from stoprule.messages import run as words
from stoprule.record import replace
from stoprule.service import Caller, apply
from stoprule.service.git_state import git_state
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import tagged

CHECK_SECONDS = 120  # for all stale checks together; the registered time-out is longer


def on_stop(caller: Caller, event: HostEvent) -> Reply:
    """Only `no_progress` needs a diagnosis, which may run checks. The stop is then judged again with it."""
    store, run = caller.store, caller.run()
    seen = git_state(store, run, caller.checkout) if run and run.state in LIVE else None
    run = progress.follow(run, seen) if run and seen else run
    known = Facts(exempt="a helper's stop" if event.agent else "plan mode" if event.planning else None, run=run)
    notices, own = [], []
    if not known.exempt and run and "stoprule" in event.text[-2000:].lower():
        from stoprule.service.blockers import take_owners_lines

        own = take_owners_lines(store, run, caller.session, event.text)
    elif not (known.exempt or run) and "stoprule" in event.text[-2000:].lower():
        from stoprule.service.blockers import take_lines_after_the_end

        take_lines_after_the_end(store, caller.session, event.text)
    if run and seen and run.unit:
        known = replace(known, checkpoint=bool(own) or is_at_checkpoint(store, run))
    if not known.exempt and caller.has_news():
        from stoprule.service.blockers import before_stop

        notices = before_stop(caller, event)
    with store:
        reply = _judge(caller, event, known, seen, None)
    if not reply:
        assert run and seen
        diagnosis = _diagnose(caller, event, run, seen)
        with store:
            reply = _judge(caller, event, known, seen, diagnosis) or Reply()
    return Reply(keep_going=reply.keep_going and _joined(own, reply.keep_going), notice=_joined(notices, reply.notice))


def _joined(lines: list[str], more: str | None) -> str | None:
    return "\n".join(filter(None, [tagged(lines), more])) or None


def _diagnose(caller: Caller, event: HostEvent, run: Run, seen: GitState) -> Diagnosis:
    from stoprule.service.escalate import diagnose

    its_own = settings.load(f"{run.place.checkout}/{run.gates.folder}") if run.gates.folder else caller.settings
    may_check = caller.settings.checks_in_hook and its_own.checks_in_hook and not event.sandboxed()
    return diagnose(caller.store, run, words.no_progress(run, seen), event.text, CHECK_SECONDS if may_check else 0)


def is_at_checkpoint(store: Store, run: Run) -> bool:
    """Whether a unit's session may have ended its work. Only the runner reads the plan for a tick."""
    if not (unit := run.unit):
        return False
    if unit.stage == "claimed" or not unit.number or unit.turns >= unit.most_turns or store.questions.open_for(run):
        return True
    return git.optional(run.place.checkout, "rev-parse", f"HEAD:{unit.plan_file}").strip() != unit.plan_blob


def run_facts(store: Store, run: Run, known: Facts) -> Facts:
    """Adds what the store says about a run, for the hook and the runner alike."""
    spent, questions = budget.spent(store.budgets[run.family], store.now), store.questions.open_for(run)
    return replace(known, run=run, spent=spent, true_hold=next(iter(questions), None))


def _judge(
    caller: Caller, event: HostEvent, known: Facts, seen: GitState | None, diagnosis: Diagnosis | None
) -> Reply | None:
    """None if a diagnosis is needed first, and then nothing has changed."""
    store = caller.store
    apply(store, *sessions.never_ran(event, store.helpers.busy(caller.session)))
    apply(store, sessions.handed_back(store.sessions.or_new(caller.session), store.now, event.scheduled))
    helpers = store.helpers.busy(caller.session)
    facts = _gather(caller, event, known, seen, helpers)
    verdict = stop.decide(facts)
    if verdict.rule == "no_progress" and not diagnosis:
        return None
    if verdict.rule == "no_live_run" or (facts.exempt and not facts.run):
        return Reply()
    stall = words.no_progress(facts.run, seen) if facts.run and seen and verdict.stalls else None
    change = stop.count(facts, verdict, seen, helpers)
    run = facts.run and change.after(facts.run)
    text = stall or facts.exempt or (run.reason if run and verdict.rule == "waiting" else None)
    project = run.project if run else caller.checkout.project
    judged = StopJudged(project=project, session=caller.session, run=run, rule=verdict.rule, verdict=verdict, text=text)
    apply(store, change, replace(judged, observed=store.observing))
    if verdict.keep_going:
        return Reply(keep_going=tagged(_reasons_to_go_on(caller, event, facts, verdict, run, stall)))
    if verdict.escalate:
        from stoprule.service.escalate import by_verdict

        return Reply(notice=tagged([by_verdict(store, facts, verdict, diagnosis)]))
    if verdict.rule == "unowned_run":
        from stoprule.service.sessions import tell_how_to_resume

        return Reply(notice=tagged([tell_how_to_resume(caller)]))
    return Reply()


def _gather(caller: Caller, event: HostEvent, known: Facts, seen: GitState | None, helpers: list[Helper]) -> Facts:
    store, run = caller.store, caller.run()
    facts = Facts(run=run)
    if known.exempt:
        return replace(facts, exempt=known.exempt)
    if not run:
        from stoprule.service.sessions import unowned_runs

        facts = Facts(unowned_run=bool(unowned_runs(caller)))
    elif seen and known.run and known.run.id == run.id:
        facts = replace(
            run_facts(store, run, known),
            would_lose_helper=stop.would_lose_helper(event, helpers),
            waiting=stop.waiting_for(event, helpers, store.now, bool(event.shells) and _wait_lives(caller)),
            progress=progress.is_new(run, seen),
        )
    elif run.state in LIVE:
        return replace(facts, exempt="the run changed hands during this stop")
    if caller.has_news():
        from stoprule.service.blockers import owes_an_answer

        session = store.sessions.or_new(caller.session)
        facts = replace(facts, unanswered_report=owes_an_answer(caller), undelivered_answer=session.has_answer)
        if run and session.has_waiter:
            facts = replace(facts, awaited_fix=stop.awaited_fix(caller.session, run, store.blockers.owned()))
    return facts


def _wait_lives(caller: Caller) -> bool:
    from stoprule.system import wake_up

    return wake_up.is_present(wake_up.of_wait(caller.session))


def _reasons_to_go_on(
    caller: Caller, event: HostEvent, facts: Facts, verdict: Verdict, run: Run | None, stall: str | None
) -> list[str]:
    news = []
    if caller.has_news():
        from stoprule.service.blockers import deliver_news

        news = deliver_news(caller, at_a_stop=True)
    if run and verdict.rule in ("progress", "first_stop", "first_stall"):
        is_first = bool(facts.run and facts.run.progress.fresh)
        news += words.keep_going(run, stall, is_first, bool(event.shells), facts.true_hold)
    opening = {"unanswered_blocker": [words.HELD_ONCE], "would_lose_helper": [words.WAIT_FOR_HELPER]}
    return [*opening.get(verdict.rule, []), *news, *words.user_first(run)]
