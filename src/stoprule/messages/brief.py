"""What a runner's new session is told. The session has no other context, and may lack our hooks and skills."""

from dataclasses import dataclass

from stoprule.core import gates, units
from stoprule.core.plans import plan_of
from stoprule.core.records import Blocker, Question, Run
from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS
from stoprule.detect.redact import inert
from stoprule.messages import changed_checks, commands, plan_text
from stoprule.messages.blockers import answered, in_the_way
from stoprule.plan import Checklist
from stoprule.text import listed, quoted, short

GO_ON = "The session was interrupted, and its work is not finished. Go on from where you were, by the same rules."
_AFTER_ASKING = "commit what is worth keeping, and stop; you go on with the answer"
_LAST_WORDS = "- End with a few lines for the person who reviews this: what you did, and what they should check."

# The brief is one argument of the host's command line, and Linux takes 128 KB for that.
_MOST_BYTES = 100_000


@dataclass
class Past:
    commits: list[str]
    uncommitted: list[str]
    holds: list[Question]
    blockers: list[Blocker]
    children: list[Run]
    own_blockers: list[str]


@dataclass
class Situation:
    """A unit's situation as its session begins."""

    parent: Run
    plan: Checklist
    others: list[Run]  # the units that have begun and not landed
    conflicts: list[str]
    is_behind: bool  # what has landed could not be merged into its worktree
    troubles: list[str]
    services: dict[str, str]
    variables: dict[str, str]


def for_a_run(run: Run, past: Past) -> str:
    order = f" (of {', '.join(run.gates.phases)}; move on with `stoprule run phase NAME`)" if run.gates.phases else ""
    goal = run.goal or (f"complete {run.plan.file}" if run.plan else "make every check green")
    work = (
        f"Every unit of {run.plan.file} has landed; see to what still stands in the way"
        if run.plan
        else "Meet the goal"
    )
    users = listed(run.place.users_files, 50)
    past.uncommitted = [name for name in past.uncommitted if name not in run.place.users_files]
    return _joined({
        _opening(run): [f"Goal: {goal}", f"Phase: {run.gates.phase}{order}"],
        "Your task:": [f"{work}. Then run `stoprule run done`. It refuses while a check is red."],
        "These uncommitted files are the user's. Do not change, commit or remove them:": [users] * bool(users),
        "Rules:": _rules(run, "and go on with other work"),
        "From a person:": _from_people(run, past),
        "So far:": _so_far(run, past, []),
        "Checks:": _checks(run),
    })  # fmt: skip


def for_a_unit(now: Situation, run: Run, past: Past) -> str:
    work, parent = units.work_of(run), now.parent
    done = [quoted(unit.title, 80) for unit in reversed(now.plan.units) if unit.done]
    advice = [f"- About this unit: {quoted(text, 4000)}" for text in work.advice]
    return _joined({
        _opening(run): [f"Goal: {parent.goal or f'complete {now.plan.file}'}", *plan_text.opening(now.plan)],
        "Your task:": _task(now, run),
        "It has not landed yet:": _not_landed(now, run),
        "Other units:": _others(now),
        "Rules:": [*_workplace(now, run), *_rules(run, _AFTER_ASKING)],
        "From a person:": [*_from_people(parent, past), *advice],
        "So far:": _so_far(run, past, done),
        "Checks, on what has landed:": _checks(run),
    })  # fmt: skip


def _joined(sections: dict[str, list[str]]) -> str:
    text = "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)
    return inert(text).encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")


def _opening(run: Run) -> str:
    return f"You are working unattended on the stoprule run {run.name}. Nobody can reply while you work."


def _task(now: Situation, run: Run) -> list[str]:
    if not (unit := units.find(units.work_of(run), now.plan)):
        return [f"Every unit of {now.plan.file} has landed. {units.work_of(run).title}. Commit any change, and stop."]
    title, *text = plan_text.unit_text(now.plan, unit)
    has_own_boxes = now.plan.kind == "item" and any("[ ]" in line for line in unit.details)
    return [
        f"Unit {unit.number} of {len(now.plan.units)} in {now.plan.file}: {title}",
        *text,
        *[f"Tick the boxes under it in {now.plan.file} as you finish them."] * has_own_boxes,
        f"Do only this unit, which is at line {unit.line}. When it is finished, commit your work, run "
        "`stoprule run done`, and stop. The runner then checks your work, ticks the unit and lands it.",
    ]


def _not_landed(now: Situation, run: Run) -> list[str]:
    work, lines = units.work_of(run), [*now.troubles]
    if work.was_parked and work.turns <= 1:
        lines.append(f"It was parked ({short(work.was_parked, 400)}). Go on from its work in this folder.")
    lines += [work.sent_back] * bool(work.sent_back)
    if now.conflicts:
        lines.append(
            f"What has landed is being merged into your branch, with conflicts in {listed(now.conflicts, 30)}. "
            "Resolve them, keeping the work of both sides, and commit the merge."
        )
    elif now.is_behind:
        lines.append(
            f"More has landed since. To get it, commit your files and run `git merge {plan_of(now.parent).branch}`."
        )
    return lines


def _others(now: Situation) -> list[str]:
    lines = [
        f"- Unit {work.number}, {quoted(work.title, 80)}: "
        + (f"parked, {short(other.reason or '', 200)}" if other.escalation else "begun")
        for other in now.others[-20:]
        for work in [units.work_of(other)]
    ]
    rule = "Leave these alone. If your unit needs one of them first, run `stoprule run park REASON`, and stop."
    return [*lines, rule] if lines else []


def _workplace(now: Situation, run: Run) -> list[str]:
    lines = [f"- Work in {run.place.checkout}, and stay on its branch. Do not push."]
    port = f" This folder has ten ports, from $STOPRULE_PORT ({now.variables.get('STOPRULE_PORT')}) on."
    if names := listed([f"{name} (`{short(command, 100)}`)" for name, command in now.services.items()]):
        lines.append(f"- The runner keeps these running for this folder, so do not start them: {names}.{port}")
    else:
        lines.append(
            f"- A server that you start ends with your session; only [services] in stoprule.toml outlive it.{port}"
        )
    return lines


def _rules(run: Run, after_asking: str) -> list[str]:
    step = "Commit each finished step" if run.place.in_git else "Mark each finished step with `stoprule run phase NAME`"
    step = step if run.progress.commits else "Leave your changes in the working tree"
    checks = (
        f"- Fix the code, and not the check. {changed_checks.IN_BRIEF} A change to the check itself waits for a person."
        " If it cannot pass honestly, you may always ask a person instead of forcing it: that is a product_decision."
    )
    return [
        f"- {step}. Nothing else counts as progress, and two sessions in a row without any send the work to a person.",
        *[checks] * bool(run.gates.checks),
        "- A broken stage, local setup, dev server, test account or flaky CI is yours to fix.",
        f"- Only these need a person: {', '.join(TRUE_HOLDS)}. "
        f'For one of them run `stoprule blocked raise CATEGORY "the question"`, {after_asking}.',
        "- If it cannot be done, run `stoprule run escalate --cause code|decision|environment|platform TEXT`.",
        _LAST_WORDS,
        "- Only if you stop unfinished without one of those commands, make your last line "
        f"`stoprule: blocked KIND | what is in the way | tried: ...`. KIND is {', '.join(SELF_FIXABLE)} or other.",
    ]


def _from_people(run: Run, past: Past) -> list[str]:
    questions = [
        f"- {answered(question)}"
        if question.state == "answered"
        else f"- {question.label} has no answer yet: {quoted(question.question)}"
        for question in past.holds[-10:]
    ]
    return [*questions, *(f"- {quoted(text, 4000)}" for text in run.told_by_people)]


def _so_far(run: Run, past: Past, done: list[str]) -> list[str]:
    children = [
        f"`stoprule run resume {child.place.checkout}:{child.name}`" for child in past.children if not child.runner
    ]
    facts = {
        "Done, latest first": listed(done, 20),
        "Last commits": "; ".join(short(commit, 100) for commit in past.commits),
        "Uncommitted, perhaps from an earlier session": listed(past.uncommitted, 20),
        "Reported by helpers, in their words": "; ".join(map(in_the_way, past.blockers[-5:])),
        "Child runs that must be finished first": listed(children),
        "The last session made no progress": run.progress.why_stalled,
        "The last session said that it was blocked": " ".join(past.own_blockers),
    }
    return [f"- {label}: {text}" for label, text in facts.items() if text]


def _checks(run: Run) -> list[str]:
    lines = []
    for name in gates.due(run.gates):
        found, command = run.gates.results.get(name), run.gates.checks[name]
        label = name if name == command else f"{name} (`{short(command)}`)"
        if found:
            lines.append(commands.result(label, {**found, "output": found["output"] * (found["state"] != "green")}))
    where = f", in {run.gates.folder}" if run.gates.folder else ""
    return [*lines, f"`stoprule run check` runs them on your work{where}. Run it before you finish."] if lines else []
