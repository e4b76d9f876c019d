"""What a runner prints when it ends, or waits for a person."""

import shutil

from stoprule.cli.status_text import say_details, say_question, say_run
from stoprule.core.records import Question, Run
from stoprule.detect.redact import safe
from stoprule.messages.summary import Morning, summary
from stoprule.service import flags, plans
from stoprule.service.git_state import last_commit
from stoprule.service.status import question_json, run_json
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.system.screen import say, say_json
from stoprule.text import listed
from stoprule.worktrees import branches, copies


def exit_code(store: Store, run: Run) -> int:
    return int(run.state != "done" or bool(_questions(store, run) or (run.plan and run.plan.unmerged)))


def say_summary(store: Store, run: Run) -> None:
    questions, taken = _questions(store, run), f"Session {run.owner} has taken the run over."
    headings = {
        "done": "Needs you" if exit_code(store, run) else "Done",
        "active": taken,
        "waiting": taken,
        "cancelled": "Ended",
    }
    say("\n" + headings.get(run.state, "Needs you"), bold=True)
    if run.plan and git.exists(run.place.checkout):
        dropped = [unit for unit in store.runs.units_at(run, "cancelled") if unit.place.checkout]
        flagged, shared = flags.of(store, run), store.budgets[run.family]
        morning = Morning(
            run, plans.of(run), store.runs.open_units(run), dropped, questions, flagged, shared, store.now
        )
        return say("\n".join(summary(morning, shutil.get_terminal_size().columns)))
    say_run(view := run_json(store, run))
    files = [safe(name) for name in git.uncommitted(run.place.checkout)]
    say_details(commit=not view["commit"] and last_commit(run), edits=files and f"uncommitted: {listed(files)}")
    for warning in _warnings(run):
        say_details(warning=warning)
    for question in questions:
        say_question(question_json(question))
    say_details(review=f"`stoprule review {run.name}`")


def say_summary_as_json(store: Store, run: Run) -> None:
    only_ticked = [safe(each.title) for each in flags.of(store, run) if each.flag.kind == "no_change"]
    files, questions = git.uncommitted(run.place.checkout), [*map(question_json, _questions(store, run))]
    more = {
        "last_commit": last_commit(run) or None,
        "uncommitted": files,
        "holds": questions,
        "warnings": _warnings(run),
    }
    say_json({**run_json(store, run), **more, "only_ticked": only_ticked})


def _questions(store: Store, run: Run) -> list[Question]:
    return store.questions.open_for_any([run, *store.runs.open_units(run)])


def _warnings(run: Run) -> list[str]:
    """What an agent that worked in the checkout has done to the user's files and history."""
    root, place, said = run.place.checkout, run.place, []
    if not git.exists(root) or not (head := git.head(root).commit):
        return []
    if not run.plan and place.first_commit and not branches.contains(root, head, place.first_commit):
        said.append(
            f"History was rewritten: {place.branch} no longer has {place.first_commit[:12]}, where the run began."
        )
    if place.users_files and (copy := branches.commit_at(root, place.users_copy)):
        began = (
            branches.commit_at(root, f"{copy}^")
            if git.optional(root, "rev-parse", "-q", "--verify", f"{copy}^2")
            else ""
        )
        since = git.output(root, "log", "-z", "--format=", "--name-only", f"{began}..{head}" if began else head).split(
            "\0"
        )
        committed = [name for name in place.users_files if name in since]
        lost = [name for name in copies.changed(root, copy, copies.make(root, "Now")) if name in place.users_files]
        for files, what in ((committed, "were committed"), (lost, "were changed or lost")):
            if files:
                said.append(
                    f"Your uncommitted {listed([*map(safe, files)])} {what}. There is a copy in {place.users_copy}."
                )
    return said
