"""Ids such as H3@build-4f2a9c, which name a record on another machine of the team."""

from stoprule.core.records import TeamVerb
from stoprule.store.db import Store


def sent_elsewhere(store: Store, label: str, verb: TeamVerb, text: str, as_json: bool) -> bool:
    """If the id is that of another machine's record, pass the command on to it."""
    if "@" not in (label := own_id(store, label)):
        return False
    from stoprule.cli import team

    team.send(store, label, verb, text, as_json)
    return True


def own_id(store: Store, label: str) -> str:
    """The id without this machine's name, as a teammate would quote it."""
    target, _, machine = label.strip().partition("@")
    return target if machine and machine.lower() == store.memberships.own().machine else label
