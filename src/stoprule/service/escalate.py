"""Hands a run to a person, and names the cause."""

import os
import time
from collections.abc import Mapping

from stoprule.core import gates, runs
from stoprule.core.records import Resource, Run
from stoprule.core.stop import Diagnosis, Facts, Verdict
from stoprule.detect.redact import inert, safe
from stoprule.messages import blockers as blocker_words
from stoprule.messages import run as words
from stoprule.record import replace
from stoprule.service import apply, checks
from stoprule.store.db import Store
from stoprule.system import git, git_write, process
from stoprule.text import ending, quoted

_LOCK_SECONDS = 1  # git holds its lock for less, except while a commit is open in an editor
_HOOK_SECONDS = 60


def by_verdict(store: Store, facts: Facts, verdict: Verdict, stall: Diagnosis | None) -> str:
    """Call inside the transaction of a verdict that escalates."""
    assert facts.run
    run = store.runs[facts.run.id]
    if verdict.rule == "budget_spent" and facts.spent:
        return for_budget(store, run, facts.spent)
    question = facts.true_hold.id if facts.true_hold and verdict.rule == "true_hold" else None
    return escalate(store, run, reason_for(facts, verdict, stall), question=question)


def reason_for(facts: Facts, verdict: Verdict, stall: Diagnosis | None) -> Diagnosis:
    if verdict.rule == "true_hold" and facts.true_hold:
        return gates.diagnose_question(facts.true_hold)
    why = {"host_failed": facts.failure, "permission_denied": facts.denied}.get(verdict.rule, stall)
    assert why
    return why


def for_budget(store: Store, run: Run, lacks: Resource) -> str:
    reason = words.budget_spent(store.budgets[run.family], lacks)
    return escalate(store, run, Diagnosis(cause="decision", rule="budget_spent", reason=reason), lacks=lacks)


def escalate(store: Store, run: Run, why: Diagnosis, question: int | None = None, lacks: Resource | None = None) -> str:
    """Call inside a transaction. Returns what the person is told."""
    apply(store, runs.escalate(run, why, question, lacks))
    return words.escalated(store.runs[run.id], store.budgets[run.family], store.now)


def diagnose(
    store: Store,
    run: Run,
    stall: str,
    last_message: str,
    seconds: float,
    afresh: bool = False,
    environment: Mapping[str, str] | None = None,
) -> Diagnosis:
    """Call outside a transaction. Stale checks (all, with `afresh`) rerun within `seconds`; 0 keeps old results."""
    message = safe(last_message[-100_000:])
    uncommitted = [] if run.unit else [inert(name) for name in git.uncommitted(run.place.checkout)]
    started = time.monotonic()
    if obstacle := _what_keeps_git_from_committing(run, message, seconds):
        return replace(obstacle, reason=words.stall_reason(obstacle.reason, "", uncommitted))
    seconds = max(0.0, seconds - (time.monotonic() - started))
    found, details = gates.diagnose(message, []), []
    if found.rule == "nothing_red":
        stale = gates.due(run.gates) if afresh else checks.stale(run)
        fresh = checks.measure(store, run, stale, seconds, environment) if seconds else {}
        now = store.runs[run.id].gates
        red, unknown = gates.due_in(now, "red"), gates.due_in(now, "not_measured")
        old = [result["at"] for name, result in now.results.items() if name in stale and result != fresh.get(name)]
        details += [words.red_checks(red, (store.now - min(old)) / 60 if old else None)] if now.results else []
        details += [f"not measured: {', '.join(unknown)}"] if unknown else []
        found = gates.diagnose(message, red)
    if found.rule != "red_check" and found.evidence:
        details.append(f"the agent said {quoted(found.evidence)}")
    details += map(blocker_words.in_the_way, store.blockers.unfixed(run)[-3:])
    return replace(found, reason=words.stall_reason(stall, "; ".join(details), uncommitted))


def _what_keeps_git_from_committing(run: Run, last_message: str, seconds: float) -> Diagnosis | None:
    """The pre-commit hook may edit files, so it is run only where the agent has shown that it tried to commit."""
    if not (run.progress.commits and git.exists(root := run.place.checkout)):
        return None
    if os.path.exists(lock := git.inner_path(root, "index.lock")):
        time.sleep(_LOCK_SECONDS)
        if os.path.exists(lock):
            return Diagnosis(cause="environment", rule="index_lock", reason=words.index_locked(lock), evidence=lock)
    if seconds and git.uncommitted(root):
        try:
            git_write.require_commits(root, min(seconds / 2, _HOOK_SECONDS))
        except git.GitFailed as error:
            return Diagnosis(
                cause="environment", rule="git_failed", reason=words.cannot_commit(error), evidence=str(error)
            )
    hook = git.inner_path(root, "hooks/pre-commit")
    if not (seconds and os.access(hook, os.X_OK) and git.uncommitted(root)):
        return None
    if not (git.optional(root, "diff", "--cached", "--name-only") or "commit" in last_message.lower()):
        return None
    if (ended := process.run(["sh", "-c", '"$0"', hook], root, min(seconds / 2, _HOOK_SECONDS))).code:
        reason, evidence = words.commit_rejected(ended.output), ending(ended.output)
        return Diagnosis(cause="code", rule="pre_commit_hook", reason=reason, evidence=evidence)
    return None
