"""Runs, blockers and questions as they are shown by `--json` and `stoprule.api`. views.py has their shapes."""

from __future__ import annotations

import os

from stoprule.core import budget, gates, runs
from stoprule.core.records import UNFINISHED, Blocker, Budget, Question, Run
from stoprule.detect.redact import safe
from stoprule.messages import run as words
from stoprule.record import replace
from stoprule.service import flags
from stoprule.store.db import FILE, Store
from stoprule.system import git, paths
from stoprule.text import listed, short

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.service import views

RECENT = 7 * 86400
OVER = ("done", "cancelled", "resolved", "dismissed", "answered")


def catch_up(store: Store) -> None:
    """Record what happens without an event: a runner was killed, or a blocker's owner has gone silent."""
    if any(run.runner for run in store.runs.unfinished()):
        from stoprule.service.runners import pause_abandoned

        with store:
            pause_abandoned(store)
    if store.blockers.owned():
        from stoprule.service.blockers import lapse_silent

        lapse_silent(store)


def status_of(store: Store, project: str | None) -> views.StatusView:
    """What is unfinished or recently ended, newest first."""
    since = store.now - RECENT
    return {
        "runs": [run_json(store, run) for run in reversed(store.runs.recent(project, since))],
        "blockers": [blocker_json(blocker) for blocker in reversed(store.blockers.recent(project, since))],
        "holds": [question_with_runs(store, question) for question in reversed(store.questions.recent(project, since))],
    }


def run_json(store: Store, run: Run) -> views.RunView:
    shared, plan = store.budgets[run.family], run.plan
    used, lost = budget.used(shared, store.now), not os.path.isdir(run.place.checkout)
    loss = words.NO_PROGRESS["checkout_lost"].format(run=run) if lost and run.state in UNFINISHED else None
    its_units = sorted(store.runs.open_units(run), key=lambda each: each.unit.number if each.unit else 0)
    at_work = [_unit_json(each) for each in its_units if run.runner and not each.escalation]
    first = at_work[0]["title"] if at_work else None
    needs_a_person = runs.needs_a_person(run, store.runs.unfinished_children(run))
    return {
        "name": run.name,
        "goal": run.goal,
        "state": run.shown_state,
        "cause": run.escalation.cause if run.escalation else None,
        "reason": run.reason or loss or _silence(run, store.now - max(run.updated, shared.updated)),
        "next": _next_command(run, shared, store.now) if needs_a_person else None,
        "holds": [question.label for question in store.questions.open_for_any([run, *its_units])],
        "owner": run.owner,
        "owner_gone": run.state in UNFINISHED and bool(run.former_owner),
        "needs_nudge": run.nudge,
        "headless": bool(run.runner),
        "parent": store.runs[run.parent].name if run.parent else None,
        "stalls": run.progress.stalls,
        "checkout": run.place.checkout,
        "checkout_missing": lost,
        "branch": run.place.branch,
        "commit": _last_commit(run) if run.state in UNFINISHED and not lost else None,
        "phase": run.gates.phase,
        "phases": list(run.gates.phases),
        "checks": [_check_json(run, name) for name in run.gates.checks],
        "rounds": {gate: len(trees) for gate, trees in run.gates.rounds.items()},
        "verified": run.gates.verified,
        "flags": [{"unit": each.unit, "kind": each.flag.kind, "text": each.flag.text} for each in flags.of(store, run)],
        "plan": {"file": plan.file, "items": plan.size, "ticked": plan.ticked, "unit": first} if plan else None,
        "landing_branch": plan.branch if plan else None,
        "unmerged": _unmerged(run),
        "at_work": at_work,
        "parked": [_parked_json(store, each) for each in its_units if each.escalation],
        "budget": {name: {"used": used.get(name), "limit": limit} for name, limit in shared.limits.items()},
        "unpriced_sessions": shared.unpriced,
        "project": run.project,
        "started": run.started,
        "updated": run.updated,
    }


def blocker_json(blocker: Blocker) -> views.BlockerView:
    return {
        "id": blocker.label,
        "kind": blocker.kind,
        "verdict": blocker.verdict,
        "state": blocker.state,
        "evidence": blocker.evidence,
        "declared": blocker.declared,
        "reports": blocker.reports,
        "owner": blocker.owner,
        "failed_owners": blocker.failed_owners,
        "note": blocker.note,
        "hold": f"H{blocker.hold}" if blocker.hold else None,
        "project": blocker.project,
        "started": blocker.started,
        "updated": blocker.updated,
    }


def question_json(question: Question) -> views.QuestionView:
    return {
        "id": question.label,
        "category": question.category,
        "state": question.state,
        "question": question.question,
        "options": question.options,
        "added": question.added,
        "answer": question.answer,
        "answered_by": question.author.name if question.author else None,
        "route": question.author.route if question.author else None,
        "corrected": question.corrected,
        "next": words.answer_command(question.id) if question.state == "open" else None,
        "project": question.project,
        "started": question.started,
        "updated": question.updated,
    }


def question_with_runs(store: Store, question: Question) -> views.QuestionView:
    return {
        **question_json(question),
        "runs": [*{run.name: 0 for key in question.runs if (run := store.runs.get(key))}],
    }


def print_line(everywhere: bool = False) -> None:
    """`status --line`. A shell prompt runs this every time, so it starts no git, makes no store and never fails."""
    try:
        if os.path.exists(paths.state(FILE)):
            store = Store(patience=0.2)
            text = line(store, None if everywhere else git.locate(os.getcwd()).project)
            print(text, end="\n" * bool(text))
    except Exception:
        print("stoprule: see `stoprule status`")


def line(store: Store, project: str | None) -> str:
    """The line has only names, labels and counts, so that nobody's free text reaches a shell prompt."""
    if any(run.runner for run in store.runs.unfinished()):
        catch_up(store)
    unfinished = [run for run in store.runs.unfinished() if project in (None, run.project)]
    asking = [question for question in store.questions.open() if project in (None, question.project)]
    stopped = [run for run in unfinished if runs.needs_a_person(run, store.runs.unfinished_children(run))]
    needs = [question.label for question in asking]
    needs += [run.name[:20] for run in stopped if not store.questions.open_for_any([run, *store.runs.open_units(run)])]
    states = [run.shown_state for run in unfinished if run not in stopped]
    parts = [f"needs you: {listed(needs, 2)}"] if needs else []
    if len(unfinished) == len(states) == 1:
        parts.append(f"{unfinished[0].name[:20]} {states[0]}")
    else:
        parts += [f"{states.count(state)} {state}" for state in UNFINISHED if state in states]
    return " | ".join(parts)


def _next_command(run: Run, shared: Budget, now: float) -> str:
    """A runner that is waiting cannot be started again."""
    is_waiting = run.runner and runs.awaits_an_answer(run) and run.escalation and not run.escalation.hold
    return words.tell_command(run) if is_waiting else words.next_command(run, shared, now)


def _check_json(run: Run, name: str) -> views.CheckView:
    due, result = name in gates.due(run.gates), run.gates.results.get(name)
    return {"name": name, "due": due, **result} if result else {"name": name, "due": due, "state": "not_measured"}


def _unit_json(run: Run) -> views.UnitView:
    assert run.unit
    work = run.unit
    return {
        "number": work.number,
        "title": safe(work.title),
        "stage": work.stage,
        "sessions": len(run.sessions),
        "worktree": run.place.checkout or None,
    }


def _parked_json(store: Store, run: Run) -> views.ParkedView:
    assert run.unit and run.escalation
    return {
        **_unit_json(run),
        "reason": run.reason,
        "cause": run.escalation.cause,
        "holds": [question.label for question in store.questions.open_for(run)],
        "ref": run.unit.ref,
        "files": run.unit.files,
    }


def _unmerged(run: Run) -> str | None:
    """git is asked, because the user may have merged or deleted the run's branch since the runner left."""
    if not (plan := run.plan) or plan.merged == plan.tip or not (plan.unmerged or run.state == "done"):
        return None
    users = f"refs/heads/{plan.users_branch}" if plan.users_branch else "HEAD"
    question = ["rev-list", "-1", "--ignore-missing", f"refs/heads/{plan.branch}", "--not", users, "--"]
    if plan.was_rewritten:  # the run's commits reach the user's branch under other ids
        flags = ("--cherry-pick", "--right-only", "--no-merges")
        question = ["rev-list", "-1", *flags, f"{users}...refs/heads/{plan.branch}", "--not", plan.merged, "--"]
    if not git.optional(run.place.checkout if git.exists(run.place.checkout) else run.project, *question):
        return None
    return words.not_merged(replace(plan, unmerged=plan.unmerged or "the run was told not to merge"))


def _last_commit(run: Run) -> views.CommitView | None:
    ref = f"refs/heads/{run.place.branch}" if run.place.branch not in ("", "HEAD") else "HEAD"
    ref = run.plan.tip if run.plan and run.plan.tip else ref
    question = ("log", "-1", "--no-show-signature", "--format=%H %ct %s", ref, "--")
    if not (found := git.optional(run.place.checkout, *question) if run.place.in_git else ""):
        return None
    key, at, subject = found.split(" ", 2)
    return {"id": key, "at": int(at), "subject": short(safe(subject))}


def _silence(run: Run, seconds: float) -> str | None:
    hours = seconds / 3600
    is_silent = run.state == "active" and run.owner and not run.runner and hours >= 2
    return f"no activity from its owner for {hours:.0f} hours; its host may have been killed" if is_silent else None
