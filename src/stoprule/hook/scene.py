"""What every handler is given."""

from __future__ import annotations

from stoprule.config.settings import Settings
from stoprule.core.model import Checkout, Helper, Run
from stoprule.messages.run import how_to_resume
from stoprule.record import Record
from stoprule.store.db import Store

_NEWS = """
    SELECT 1 FROM sessions WHERE id = :session AND has_mail
    UNION ALL SELECT 1 FROM fires WHERE stage IN ('due', 'held') AND session = :session
    UNION ALL SELECT 1 FROM blockers WHERE state = 'owned'
    UNION ALL SELECT 1 FROM blockers WHERE state = 'open' AND project = :project AND instr(doc, :session)
"""


class Scene(Record):
    store: Store
    settings: Settings
    checkout: Checkout
    session: str

    def run(self) -> Run | None:
        return self.store.run_of(self.session)

    def helper(self, key: str) -> Helper:
        """The session's helper with this id or name. One not seen before is added."""
        known = self.store.helpers.last("session = ? AND ? IN (agent, name)", self.session, key)
        return known or self.store.add_helper(Helper(session=self.session, agent=key))

    def unowned_runs(self) -> list[Run]:
        """The runs in this checkout that nobody owns and this session has not heard of."""
        runs = [run for run in self.store.unfinished_runs() if not (run.owner or run.runner)]
        return [run for run in runs if run.checkout == self.checkout.root and self.session not in run.told]

    def tell_how_to_resume(self) -> str:
        runs = self.unowned_runs()
        for run in runs:
            run.told = [*run.told, self.session][-200:]
        return how_to_resume(runs)

    def has_news(self) -> bool:
        """Whether the trap can have anything to say. Most events need not even load it."""
        place = {"session": self.session, "project": self.checkout.project}
        return bool(self.store.db.execute(_NEWS, place).fetchall())

    def log(self, kind: str, rule: str = "", **data: object) -> None:
        run = self.run()
        self.store.log(kind, run.project if run else self.checkout.project, self.session, run, rule, **data)
