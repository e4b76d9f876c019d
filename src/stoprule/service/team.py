"""The local side of a team's ledger. Nothing here opens a connection, so the hook can use it."""

from stoprule.core import team
from stoprule.core.records import Blocker
from stoprule.record import replace
from stoprule.service import apply
from stoprule.service.blockers import backlog
from stoprule.store.db import Store


def visit(store: Store, project: str) -> None:
    """Have the project's blockers pulled in the background, so that a helper's report finds them here."""
    with store:
        apply(store, replace(store.shared_projects.or_new(project), visited=store.now))
        store.has_team_news = True


def reconcile(store: Store, blocker: Blocker) -> None:
    """Call inside a transaction."""
    if shared := store.shared_projects.get(blocker.project):
        apply(store, team.reconcile(backlog(store, blocker.project, None), blocker.id, shared.blockers).change)


def reconcile_project(store: Store, project: str) -> None:
    """Matching is slow with many blockers, so only those that will change are matched again under the lock."""
    now, remote = backlog(store, project, None), store.shared_projects[project].blockers
    for blocker in now.blockers.values():
        if blocker.project == project and team.reconcile(now, blocker.id, remote) is not now:
            with store:
                reconcile(store, blocker)
