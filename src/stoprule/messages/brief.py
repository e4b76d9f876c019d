"""What a runner's new session is told. It starts with nothing else, and may have neither our hooks nor our skills."""

from dataclasses import dataclass

from stoprule.core import gates
from stoprule.core.plan import Checklist, Item
from stoprule.core.records import Blocker, Hold, Run
from stoprule.core.unheard import MESSAGE
from stoprule.detect.findings import TRUE_HOLDS
from stoprule.detect.redact import inert
from stoprule.messages import commands, parking, plans
from stoprule.messages.blockers import answered, in_the_way
from stoprule.text import listed, quoted, short

GO_ON = "The session was interrupted, and the run is not finished. Go on from where you were, by the same rules."

# The brief is one argument of the host's command line, and Linux takes 128 KB for that.
_MOST_BYTES = 100_000


@dataclass
class Past:
    items: list[Item]
    commits: list[str]
    uncommitted: list[str]
    holds: list[Hold]
    blockers: list[Blocker]
    children: list[Run]
    stall: str | None
    own_blockers: list[str]
    plan: Checklist | None = None  # once every item is ticked


def brief(run: Run, unit: Item | None, past: Past) -> str:
    sections = {
        f"You are working unattended on the stoprule run {run.name}. Nobody reads your replies.": _standing(run),
        "Your task:": _task(run, unit, past.plan),
        "Parked, until a person acts:": parking.for_brief(run),
        "Rules:": _rules(run),
        "From a person:": [*_holds(past.holds), *(f"- {quoted(text, 4000)}" for text in run.told_by_people)],
        "So far:": _so_far(past),
        "Checks:": _checks(run),
    }
    text = "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)
    return inert(text).encode()[:_MOST_BYTES].decode(errors="ignore")


def _standing(run: Run) -> list[str]:
    order = f" (of {', '.join(run.gates.phases)}; move on with `stoprule run phase NAME`)" if run.gates.phases else ""
    goal = run.goal or (f"complete {run.plan.file}" if run.plan else "make every check green")
    return [f"Goal: {goal}", f"Phase: {run.gates.phase}{order}"]


def _task(run: Run, unit: Item | None, plan: Checklist | None) -> list[str]:
    if unit and run.plan:
        title, *text = plans.unit_text(run.plan.file, unit)
        boxes = "every box under its heading" if run.plan.unit_kind == "heading" else "it and any box nested in it"
        return [
            f"Item {unit.number} of {run.plan.size} in {run.plan.file}: {title}",
            *text,
            f"Do only this item, which is at line {unit.line}. Once it is finished, tick {boxes} with `[x]` in "
            f"{run.plan.file}, commit that with your work, and stop. The next item gets a session of its own. "
            "Remove no item.",
            *(parking.after_return(run.units.current) if run.units.current else []),
        ]
    if plan and plan.unclear:
        return [f"The plan may hold work that nobody has done. {plans.unclear(plan)}", "Commit that, and stop."]
    if run.plan and run.unheard:
        said = ["the latest message" if label == MESSAGE else f"the answer to {label}" for label in run.unheard]
        return [f"Every item is ticked. Do what follows from {listed(said)}, commit any change, and stop."]
    work = (
        f"Every item in {run.plan.file} is ticked; see to what still stands in the way" if run.plan else "Meet the goal"
    )
    return [f"{work}. Then run `stoprule run done`. It refuses while a check is red: fix the code, not the check."]


def _rules(run: Run) -> list[str]:
    step = "Commit each finished step" if run.place.in_git else "Mark each finished step with `stoprule run phase NAME`"
    step = step if run.progress.commits else "Leave your changes in the working tree"
    return [
        f"- {step}. Nothing else counts as progress, and two sessions in a row without any send the run to a person.",
        "- A broken stage, local setup, dev server, test account or flaky CI is yours to fix.",
        f"- Only these need a person: {', '.join(TRUE_HOLDS)}. "
        'For one of them run `stoprule blocked raise CATEGORY "the question"`, and go on with other work.',
        "- If you stop short, end your last message with `stoprule: blocked KIND | what is in the way | tried: ...`.",
        "- If the goal cannot be met, run `stoprule run escalate --cause code|decision|environment|platform TEXT`.",
    ]


def _holds(holds: list[Hold]) -> list[str]:
    return [
        f"- {answered(hold)}"
        if hold.state == "answered"
        else f"- {hold.label} has no answer yet: {quoted(hold.question)}"
        for hold in holds[-10:]
    ]


def _so_far(past: Past) -> list[str]:
    ticked = [quoted(item.title, 80) for item in reversed(past.items) if item.ticked]
    children = [
        f"`stoprule run resume {child.place.checkout}:{child.name}`" for child in past.children if not child.runner
    ]
    facts = {
        "Done, latest first": listed(ticked, 20),
        "Last commits": "; ".join(short(commit, 100) for commit in past.commits),
        "Uncommitted, perhaps from an earlier session": listed(past.uncommitted, 20),
        "Reported by helpers, in their words": "; ".join(map(in_the_way, past.blockers[-5:])),
        "Child runs that must be finished first": listed(children),
        "The last session made no progress": past.stall,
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
    return [*lines, f"`stoprule run check` runs them again{where}."] if lines else []
