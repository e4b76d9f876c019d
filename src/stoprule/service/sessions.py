"""A session's own events: its start and end, a person's messages, its shell commands, and what leaves it idle."""

from stoprule.core import budget, commands, events, progress, runs, sessions
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.records import LIVE, Idleness, Run
from stoprule.detect.redact import safe
from stoprule.messages import run as words
from stoprule.service import Caller, apply
from stoprule.service.git_state import git_state, scrambled_words
from stoprule.system import wake_up
from stoprule.text import short, tagged


def on_start(caller: Caller, event: HostEvent) -> Reply | None:
    with caller.store as store:
        apply(store, sessions.resumed(store.sessions.or_new(caller.session)))
        if event.text == "compact" and (run := caller.run()):
            return Reply(context=tagged([words.after_compaction(run)]))
        if not _own_or_take_back(caller) and any(run.former_owner for run in unowned_runs(caller)):
            line = tagged([tell_how_to_resume(caller)])
            return Reply(context=line, notice=line)
    return None


def on_prompt(caller: Caller, event: HostEvent) -> Reply | None:
    with caller.store as store:
        session = sessions.prompted(store.sessions.or_new(caller.session), event.text, store.now)
        if event.agent or not session or _is_a_runners(caller):  # a runner's brief is not a person's message either
            return None
        apply(store, session)
        if store.notes.queued():
            from stoprule.service import outbox

            outbox.cancel(store, lambda note: note.unless_typed_in == caller.session and not note.tries)
        lines = [
            words.record_the_answer(question)
            for question in store.questions.open()
            if caller.session in question.sessions
        ][-3:]
        if run := _own_or_take_back(caller):
            apply(store, runs.person_typed(run, commands.switch(event.text), store.now))
            lines += words.after_prompt(run, store.runs[run.id])
        return Reply(context=tagged(lines)) if lines else None


def on_end(caller: Caller, event: HostEvent) -> None:
    from stoprule.core import coordinator
    from stoprule.service.blockers import backlog_of

    with caller.store as store:
        apply(store, coordinator.session_ended(backlog_of(caller), caller.session, event.attended).change)
        apply(store, *map(sessions.helper_gone, store.helpers.busy(caller.session)))
        apply(store, sessions.ended(store.sessions.or_new(caller.session)))
        store.wake(wake_up.of_session(caller.session))
        if (run := caller.run()) and not _is_a_runners(caller):
            apply(store, runs.session_ended(run, store.now))


def on_command(caller: Caller, event: HostEvent) -> Reply | None:
    """A helper's shell carries the coordinator's session id, so only this event can tell who is calling."""
    makes_worktree, verb = "worktree add" in event.text, event.agent and commands.coordinators_only(event.text)
    if not (verb or ((run := caller.run()) and (run.nudge or makes_worktree))):
        return None
    with caller.store as store:
        if run := caller.run():
            run = runs.wake(run) if run.nudge else run
            apply(store, progress.note_worktree_words(run, scrambled_words(event.text)) if makes_worktree else run)
        if not verb:
            return None
        project, text = run.project if run else caller.checkout.project, f"a helper ran `stoprule {verb}`"
        apply(store, events.CommandRefused(project=project, session=caller.session, run=run, rule="helper", text=text))
    return Reply(refuse=tagged([words.not_a_helpers_command(verb)]))


def on_failure(caller: Caller, event: HostEvent) -> None:
    if not event.agent:
        on_idle(caller, "api_failure", event.text, may_pass=event.passes and event.attended)


def on_limit_over(caller: Caller, event: HostEvent) -> None:
    with caller.store as store:
        if (run := caller.run()) and not run.runner:
            apply(store, runs.end_back_off(run, "host"))


def on_permission(caller: Caller, event: HostEvent) -> None:
    on_idle(caller, "permission_prompt", event.text)


def on_idle(caller: Caller, kind: Idleness, text: str, may_pass: bool = False) -> None:
    """The session has met something after which it does nothing until a person acts."""
    if not (run := caller.run()) or run.state not in LIVE:
        return
    marks = sorted(git_state(caller.store, run, caller.checkout).marks)
    idle = events.RunIdle(kind=kind, run=run, text=words.IDLE[kind].format(short(safe(text))), may_pass=may_pass)
    with caller.store as store:
        apply(store, runs.fall_idle(store.runs[run.id], idle, marks, store.now, _is_a_runners(caller)))


def unowned_runs(caller: Caller) -> list[Run]:
    unfinished = caller.store.runs.unfinished()
    return [run for run in unfinished if runs.is_unowned_in(run, caller.checkout.root, caller.session)]


def tell_how_to_resume(caller: Caller) -> str:
    unowned = unowned_runs(caller)
    apply(caller.store, *(runs.told_how_to_resume(run, caller.session) for run in unowned))
    return words.how_to_resume(unowned)


def _own_or_take_back(caller: Caller) -> Run | None:
    """A session that ended and was resumed has its old id, and gets back the run that nobody has taken since."""
    store, session = caller.store, caller.session
    if run := caller.run():
        apply(store, budget.forgive_silence(store.budgets[run.family], run, store.runs.family(run), store.now))
    elif left := [run for run in store.runs.unfinished() if not run.owner and run.former_owner == session]:
        apply(store, runs.take_back(left[-1], store.budgets[left[-1].family], session))
    return caller.run()


def _is_a_runners(caller: Caller) -> bool:
    return any(run.runner == caller.session for run in caller.store.runs.unfinished_with_units())


HANDLERS = {
    "prompt": on_prompt,
    "start": on_start,
    "end": on_end,
    "command": on_command,
    "failure": on_failure,
    "limit_over": on_limit_over,
    "permission": on_permission,
}
