"""What other machines' blockers mean for this machine's: one owner, the notes on fixes, and one person told."""

from stoprule.core import blockers, events
from stoprule.core.backlog import Backlog, answer_all
from stoprule.core.change import Change
from stoprule.core.records import Blocker, RemoteBlocker, TeamMessage
from stoprule.record import replace
from stoprule.text import quoted

SHARED_KINDS = ("stage", "test_account", "ci_flake", "credential")  # the others are broken on one machine only
SILENCE = 600  # seconds without a sync after which a machine's claims lapse
# Seconds after which a stop elsewhere no longer counts, because nobody closes a deleted machine's blocker.
_FORGOTTEN = 7 * 86400
_LAST = float("inf")


def reconcile(backlog: Backlog, key: int, remote: list[RemoteBlocker]) -> Backlog:
    """Bring one blocker into line with the ledger's. Doing it again changes nothing."""
    blocker = backlog.blockers.get(key)
    if not blocker or blocker.state not in ("open", "owned") or blocker.verdict == "true_hold":
        return backlog
    own = next((each for each in remote if each.own == key), None)
    alike = [each for each in remote if not each.own and blockers.same(blocker, blockers.problem_of(each))]
    fixed = sorted((each for each in alike if each.state == "resolved" and each.note), key=lambda each: -each.changed)
    if fixed and not blocker.earlier_fix:
        backlog = backlog.put(blocker := replace(blocker, earlier_fix=fixed[0].note))
    if blocker.kind not in SHARED_KINDS:
        return backlog
    alike = [each for each in alike if each.kind in SHARED_KINDS]
    if news := [each for each in fixed if each in alike and _fixes(each, blocker)]:
        return blockers.close(backlog, blocker, "resolved", news[0].note or "", None)
    claims = [each for each in alike if each.claim and backlog.now - each.heard < SILENCE]
    first = min(claims, key=lambda each: (each.claim, each.label), default=None)
    if first and (not is_claimed(blocker) or (first.claim or 0) < ((own and own.claim) or _LAST)):
        return _leave_to(backlog, blocker, first)
    if blocker.remote_owner:
        return blockers.lapse(backlog, blocker, "has given it up, or its machine has gone silent", counts=False)
    return _tell_once(backlog, blocker, own, alike) if blocker.state == "open" else backlog


def is_claimed(blocker: Blocker) -> bool:
    """Whether other machines should leave the problem to this one, where an owner or a person has it."""
    is_taken = blocker.state in ("owned", "raised") and not blocker.remote_owner
    return is_taken and blocker.kind in SHARED_KINDS and blocker.verdict != "true_hold"


def _fixes(fixed: RemoteBlocker, blocker: Blocker) -> bool:
    """A fix from before the report is only a note. An owner who is at work here gives its own verdict."""
    return fixed.label == blocker.remote_owner or (fixed.changed > blocker.started and not is_claimed(blocker))


def _leave_to(backlog: Backlog, blocker: Blocker, first: RemoteBlocker) -> Backlog:
    who = quoted(first.owner or "", 60)[1:-1] if first.state == "owned" else "a person"
    owner = f"{who} ({first.label})"
    if blocker.remote_owner == first.label and blocker.owner == owner:
        is_due = first.heard - blocker.owner_heard > SILENCE
        return backlog.put(replace(blocker, owner_heard=first.heard)) if is_due else backlog
    left = replace(blockers.with_owner(blocker, owner, None, None, backlog.now), remote_owner=first.label)
    event = events.BlockerOwnedElsewhere(project=left.project, rule="team", blocker=left, before=blocker, text=owner)
    return answer_all(backlog.put(left, event), left, "has_owner", None)


def _tell_once(backlog: Backlog, blocker: Blocker, own: RemoteBlocker | None, alike: list[RemoteBlocker]) -> Backlog:
    """The second machine to stop on a blocker tells a person. If that one has nobody to tell, the next does."""
    recent = [each for each in alike if each.state == "open" and each.stop and backlog.now - each.changed < _FORGOTTEN]
    stopped = sorted(recent, key=lambda each: each.stop or 0)
    earlier = [each for each in stopped if (each.stop or 0) < ((own and own.stop) or _LAST)]
    if blocker.told or not earlier:
        return backlog
    if any(each.notifies and (each.told or each is not earlier[0]) for each in earlier):
        return backlog.put(replace(blocker, told=True))
    return blockers.left_unowned(backlog, blocker, None) if own and own.stop else backlog


def sent(message: TeamMessage) -> TeamMessage:
    return replace(message, state="sent")


def closed(message: TeamMessage, applied: bool, outcome: str) -> Change:
    message = replace(message, state="closed", applied=applied, outcome=outcome)
    return Change(message, events.MessageClosed(project=message.folder, rule=message.verb, message=message))


def receipt(key: str) -> TeamMessage:
    """A record that another machine's message has been seen here."""
    return TeamMessage(id=key, machine="", target="", verb="tell", text="", state="received")
