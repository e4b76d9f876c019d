"""Queues notifications, and wakes or starts the notifier. A held stop comes through here, so it imports little."""

from __future__ import annotations

import os
import sys
import time

from stoprule import hosts
from stoprule.config import settings
from stoprule.core.records import Note, Question, Run
from stoprule.errors import BadInput
from stoprule.light import json
from stoprule.record import Record
from stoprule.service import apply
from stoprule.store.db import Store
from stoprule.system import paths, wake_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

NOTIFIER = "notifier"  # the name of its wake-up
PID_FILE = "notifier.json"
_FAULT_FILE = "hook-fault-told"
_QUIET_AFTER_A_FAULT = 600  # seconds
_AGENT_VARIABLES = ("CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "GIT_", hosts.SESSION_VARIABLE)


class NotifierProcess(Record):
    """The contents of the pid file. The notifier exits as soon as that file is removed."""

    pid: int
    installed_at: int
    network: str

    @classmethod
    def this(cls) -> NotifierProcess:
        network = os.readlink(link) if os.path.islink(link := "/proc/self/ns/net") else ""
        return cls(pid=os.getpid(), installed_at=os.stat(__file__).st_ctime_ns, network=network)

    @classmethod
    def running(cls) -> NotifierProcess | None:
        try:
            with open(paths.state(PID_FILE), "rb") as file:
                return cls(**json.loads(file.read()))
        except (OSError, ValueError):
            return None


def has_targets(if_unreadable: bool = False) -> bool:
    try:
        return settings.load().notifies
    except BadInput:
        return if_unreadable


def queue(store: Store, note: Note) -> None:
    if has_targets(if_unreadable=True) and not store.observing:  # the note is kept until the config is mended
        store.save(note)


def due(store: Store) -> list[Note]:
    """If the clock has been set back, a note's due time means nothing, so the note is sent at once."""
    from stoprule.core.silence import is_ahead

    return [note for note in store.notes.queued() if note.due <= store.now or is_ahead(note.updated, store.clock())]


def cancel(store: Store, is_needless: Callable[[Note], bool]) -> None:
    from stoprule.core import notes

    apply(store, *map(notes.cancelled, filter(is_needless, store.notes.queued())))


def question(store: Store, note: Note) -> Question | Run | None:
    """The question or escalated run that the note is about, while that is still open."""
    from stoprule.core import notes

    if note.event == "hold":
        question = store.questions.get(note.about.removeprefix("H"))
        return question if question and question.state == "open" else None
    run = store.runs.get(note.about.removeprefix("run ")) if note.event in notes.ESCALATIONS else None
    return run if run and notes.stands_for(note, run, store.notes.about(note.about)) else None


def awaits_a_reply(store: Store) -> bool:
    return any(question(store, note) for note in store.notes.with_codes())


def silent_since(store: Store, run: Run, sign: float = 0.0, dated: Callable[[float], float] = float) -> float | None:
    """When the run went silent, or None if nobody needs telling. `sign` is the last activity outside the store.

    `dated` corrects a stored time, in case the clock has been set back.
    """
    from stoprule.core import silence

    if not silence.is_watched(run, store.runs.unfinished_children(run)):
        return None
    last_activity = max(sign, dated(run.updated), dated(store.sessions.or_new(run.owner or "").heard))
    return silence.untold_since(run, last_activity, store.notes.about(f"run {run.id}") if run.nudge else [], dated)


def wake_notifier(store: Store, from_the_hook: bool = False) -> None:
    """Call outside a transaction. Only the hook is known to run outside every sandbox, so it replaces a notifier from
    another network namespace, which might reach nobody."""
    if wake_up.wake(NOTIFIER):
        ours, its = NotifierProcess.this(), NotifierProcess.running()
        if not (its and (ours.installed_at > its.installed_at or (from_the_hook and ours.network != its.network))):
            return
    elif not _has_work(store):
        return
    if from_the_hook or not hosts.in_a_sandbox():
        if wake_up.wake(NOTIFIER):
            dismiss_notifier()
        start_notifier()


def wake_notifier_without_store() -> None:
    if not wake_up.wake(NOTIFIER) and settings.load().needs_notifier:
        start_notifier()


def start_notifier() -> None:
    _start("stoprule.notify.notifier")


def dismiss_notifier() -> None:
    try:
        os.unlink(paths.state(PID_FILE))
    except FileNotFoundError:
        pass


def tell_of_a_fault(session: str, folder: str, fault: str, is_a_stop: bool) -> None:
    """A file's date limits how often faults are reported. If it cannot be written, only a fault at a stop is."""
    path = paths.state(_FAULT_FILE)
    is_recent = os.path.exists(path) and abs(time.time() - os.path.getmtime(path)) < _QUIET_AFTER_A_FAULT
    if is_recent or not has_targets():
        return
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        os.utime(path)
    except OSError:
        if not is_a_stop:
            return
    _start("stoprule.notify.fault", session, os.path.abspath(folder), fault)


def _has_work(store: Store) -> bool:
    if _awaits_the_team(store):
        return True
    if not has_targets():
        return False
    from stoprule.core import silence

    return bool(
        store.notes.queued()
        or any(run.runner or silent_since(store, run) for run in store.runs.unfinished())
        or store.blockers.owned()
        or any(map(silence.awaits_an_owner, store.blockers.open()))
        or awaits_a_reply(store)
    )


def _awaits_the_team(store: Store) -> bool:
    from stoprule.store import sharing

    try:
        return settings.load().shares and sharing.awaits_news(store)
    except BadInput:
        return False


def _start(module: str, *arguments: str) -> None:
    """Start without our streams, so that no host waits for the process, and without an agent's variables or folder."""
    from subprocess import DEVNULL, Popen  # conda's Python lacks the `setsid` of `os.posix_spawn`

    env = {name: value for name, value in os.environ.items() if not name.startswith(_AGENT_VARIABLES)}
    folders = ("STOPRULE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
    env |= {name: os.path.abspath(env[name]) for name in folders if env.get(name)}
    home = os.path.expanduser("~")
    Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=home if os.path.isdir(home) else "/",
        env=env,
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
