"""The notifier's job that notices what stops without an event: a run, a blocker's owner, or an unowned blocker."""

import functools
import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stoprule.config import settings
from stoprule.core import blockers, silence
from stoprule.core.records import Blocker, Run
from stoprule.errors import BadInput
from stoprule.notify import Wait
from stoprule.service import apply, outbox
from stoprule.service.blockers import backlog
from stoprule.service.status import catch_up
from stoprule.store.db import Store
from stoprule.system import git, wake_up
from stoprule.text import span

_REMEMBERED = 86400  # seconds for which a timestamp is remembered to be from before the clock was set back


class Watch:
    def __init__(self) -> None:
        self.seconds = self.awake_since = 0.0
        self.last_look = (time.time(), time.monotonic())  # the second clock stands still while the machine sleeps
        self.seen: dict[str, float] = {}  # for each session, when its `run wait` was last seen alive
        self.set_back = 0.0  # seconds by which the clock has been set back since this process began
        self.dates: dict[float, float] = {}  # each timestamp read, and its value on the current clock

    def step(self, store: Store) -> Wait | None:
        (then, ticks), self.last_look = self.last_look, (store.now, time.monotonic())
        passed, awake = store.now - then, self.last_look[1] - ticks
        self.awake_since = silence.awake_since(self.awake_since, then, passed, awake)
        self.set_back += (back := silence.set_back(passed, awake))
        self.dates = {read: true - back for read, true in self.dates.items() if read > store.now - _REMEMBERED}
        catch_up(store)
        if not (config := settings.load()).notifies:
            return None
        self.seconds, unfinished = config.silence_minutes * 60, store.runs.unfinished()
        deadlines = [
            *(self._run(store, run) for run in unfinished),
            *(self._blocker(store, each) for each in store.blockers.open() if silence.awaits_an_owner(each)),
            *map(blockers.lapses_at, store.blockers.owned()),
            *(store.now + self.seconds for run in unfinished if run.runner),  # a runner's reaper may be killed too
        ]
        return Wait(until=min(filter(None, deadlines))) if any(deadlines) else None

    def _run(self, store: Store, run: Run) -> float | None:
        """Returns when to look again. Files and git are checked only once the store shows no activity for too long."""
        dated = functools.partial(self._dated, store)
        if (since := outbox.silent_since(store, run, 0, dated)) and self._due(since) > store.now:
            return self._due(since)
        if not silence.is_watched(run, store.runs.unfinished_children(run)):
            return None
        signs = [*self._signs(store, [run.owner] if run.owner else []), *_commits(run, store.now + self.set_back)]
        sign = max(map(dated, signs), default=0)
        if not (since := outbox.silent_since(store, run, sign, dated)) or self._due(since) > store.now:
            return since and self._due(since)
        with _telling(store, run.place.checkout):
            if is_unchanged := store.runs[run.id] == run:
                apply(store, silence.fall_silent(run, f"no activity for {span(store.now - since)}", store.now))
        return None if is_unchanged else store.now

    def _dated(self, store: Store, moment: float) -> float:
        """A timestamp from a record, a file or a commit, corrected for a clock that was set back."""
        now = store.clock()
        true = min(now, moment - self.set_back) if silence.is_ahead(moment, now) else moment
        return self.dates.setdefault(moment, true)

    def _due(self, since: float) -> float:
        return max(since, self.awake_since) + self.seconds

    def _blocker(self, store: Store, blocker: Blocker) -> float | None:
        due = self._due(
            max(self._dated(store, each) for each in (blocker.updated, *self._signs(store, blocker.sessions)))
        )
        if due > store.now:
            return due
        with _telling(store, blocker.project):
            now = backlog(store, blocker.project, None, blocker.id)
            if silence.awaits_an_owner(blocker := now.blockers[blocker.id]):
                apply(store, blockers.left_unowned(now, blocker, blocker.sessions[-1]).change)
        return None

    def _signs(self, store: Store, sessions: list[str]) -> Iterator[float]:
        """The last activity of these sessions and their helpers."""
        for session in map(store.sessions.or_new, sessions):
            if wake_up.is_present(wake_up.of_wait(session.id)):
                self.seen[session.id] = store.now
            yield from (session.heard, self.seen.get(session.id, 0))
            for transcript in session.transcripts:
                # Claude Code keeps the helpers' transcripts in a folder that is named like the session's.
                folder = glob.escape(transcript.removesuffix(".jsonl"))
                for path in (transcript, *glob.glob(f"{folder}/**/*.jsonl", recursive=True)):
                    with suppress(OSError):
                        yield os.path.getmtime(path)


@contextmanager
def _telling(store: Store, folder: str) -> Iterator[None]:
    """A transaction whose notes are sent only if stoprule is enforced in this folder."""
    with suppress(BadInput):
        store.observing = settings.load(folder).mode != "enforce"
    with store:
        yield
    store.observing = False


def _commits(run: Run, latest: float) -> Iterator[float]:
    for checkout in filter(git.exists, (run.place.checkout, *run.place.lanes)):
        with suppress(git.GitFailed):
            words = git.optional(checkout, "rev-list", "-1", "--timestamp", "HEAD").split()
            if words and int(words[0]) <= latest:  # git accepts any date, and a future one is not activity
                yield int(words[0])
