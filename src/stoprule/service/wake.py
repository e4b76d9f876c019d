"""Wakes an idle session, for a pending message or when a usage limit has been waited out."""

from stoprule.config.settings import Settings
from stoprule.core import blockers, listeners, runners, runs, sessions, silence
from stoprule.core.host_events import HostEvent
from stoprule.core.records import LIVE, Run
from stoprule.core.stop import Diagnosis
from stoprule.detect.redact import inert
from stoprule.messages import headless as words
from stoprule.messages.run import LIMIT_IS_OVER, USER_FIRST, WAIT_IS_OVER
from stoprule.service import Caller, apply, outbox
from stoprule.service.blockers import backlog_of, deliver_news
from stoprule.store.db import Store
from stoprule.system import platform, wake_up
from stoprule.text import tagged

# Claude Code 2.1.358 goes on by itself a minute or two after a limit resets, even if it has been woken meanwhile.
_HOST_FIRST = 300  # seconds


def wait(caller: Caller, event: HostEvent, host_pipe: int) -> str | None:
    """Block until the session should be woken, and return what to tell it. None if there is nothing to wait for."""
    store = caller.store
    with store:
        apply(store, sessions.waiter_started(store.sessions.or_new(caller.session)))
        if event.kind == "failure" and event.passes and (run := caller.run()) and run.state in LIVE and not run.runner:
            back_off(store, run, caller.settings, event.text, event.resets_at)
        listening = wake_up.WakeUp.listen(wake_up.of_session(caller.session))
    while listening:
        with store:
            # the host has exited; pending messages stay until the session is resumed
            if platform.wait(0, hang_up=host_pipe):
                break
            news = _news(caller)
            session = store.sessions.or_new(caller.session)
            if not (deadline := None if news else listeners.next_look(backlog_of(caller), session)):
                listening.close()  # inside the transaction, so that the next waiter cannot find it taken
        outbox.wake_notifier(store)
        if not deadline:
            return inert(tagged([*news, USER_FIRST] if news and caller.run() else news)) or None
        listening.wait(None if deadline == listeners.NEVER else deadline - store.clock(), hang_up=host_pipe)
    return None


def back_off(store: Store, run: Run, settings: Settings, error: str, resets_at: float | None = None) -> None:
    """Pause the run for a usage limit, or escalate it if the limit has lasted too long. Call inside a transaction."""
    waited, error = run.back_off.waited, words.safe_line(error)
    if seconds := runners.back_off_seconds(waited, settings.backoff_seconds, settings.backoff_hours):
        if resets_at and not run.runner:
            seconds = max(seconds, min(resets_at + _HOST_FIRST - store.now, settings.backoff_hours * 3600 - waited))
        apply(store, runners.back_off(run, words.backing_off(seconds, error), seconds, store.now, resets_at))
    else:
        why = Diagnosis(cause="environment", rule="usage_limit", reason=words.limit_lasts(waited, error))
        apply(store, runs.escalate(run, why))


def run_wait_ended(store: Store, session: str) -> None:
    """The shell that ran `stoprule run wait` goes on to something else, so its end will not wake the session."""
    with store:
        if (run := store.runs.owned_by(session)) and runs.waits_in_a_chain(run):
            apply(store, sessions.post(store.sessions.or_new(session), WAIT_IS_OVER, wakes=True))
            store.wake(wake_up.of_session(session))


def _news(caller: Caller) -> list[str]:
    """The pending messages, if they are worth a wake-up. They then count as delivered."""
    store = caller.store
    apply(store, blockers.lapse_silent(backlog_of(caller)).change)
    session, run = store.sessions.or_new(caller.session), caller.run()
    # after a clock change, the end of a back-off is unknown
    is_set_back = run and silence.is_ahead(run.updated, store.now)
    if not sessions.is_due_a_wake(session, run, listeners.NEVER if is_set_back else store.now):
        return []
    if run and run.retry_at:
        apply(store, runs.end_back_off(run, "waiter"))
    return [LIMIT_IS_OVER] * bool(run and run.retry_at) + deliver_news(caller, at_a_stop=False)
