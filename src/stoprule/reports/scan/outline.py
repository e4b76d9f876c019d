"""What a scan says, for the terminal and the page alike."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from stoprule.reports.units import NONE, count, moment, plain, span, times
from stoprule.store.scan import Json

_ANSWERS = {
    "helper": "answered: a helper was started",
    "message": "answered by a message",
    "named_hold": "answered: named as a true hold",
    "has_owner": "its problem already had an owner",
    "with_a_person": "its problem was already with a person",
    "command": "answered with `stoprule blocked`",
}


class SectionRow(NamedTuple):
    tag: str
    tone: str
    facts: str
    quote: str
    sightings: list[tuple[str, Json]]  # a label, and a file with its line


class Section(NamedTuple):
    title: str
    lead: str
    rows: list[SectionRow]
    left_out: int = 0


def heading(scan: Json) -> str:
    if not scan["transcripts"]:
        return "No transcripts found"
    if not scan["sessions"]:
        return "No sessions found"
    if not scan["self_fixable"]:
        return "No agent stopped at a fixable problem"
    return f"Agents stopped {times(scan['self_fixable'])} at a fixable problem"


def scope(scan: Json) -> str:
    since = f" since {moment(scan['since'])}" if scan["since"] else ""
    if not scan["transcripts"]:
        return f"Looked for .jsonl files{since} in {', '.join(map(_from_home, scan['searched']))}."
    tokens = f"{scan['tokens']['input']:,} tokens in, {scan['tokens']['output']:,} out"
    return f"{count(scan['sessions'], 'session')}{since}, in {count(scan['transcripts'], 'transcript')}; {tokens}."


def figures(scan: Json) -> list[tuple[str, str, str]]:
    """Each is a label, a value and a note."""
    routes = ", ".join(f"{number:,} by {plain(route)}" for route, number in scan["routes"].items())
    rate = f"{scan['fire_rate']:.1%} of reports name a blocker" if scan["helper_reports"] else ""
    share = scan["status_lines"]["share"]
    declared = "of reports end with one" if share else "once the hook is installed, it asks each helper for one"
    kinds = f"{scan['self_fixable']:,} self-fixable, {count(scan['true_holds'], 'true hold')}"
    return [
        ("Helper reports", f"{scan['helper_reports']:,}", routes),
        ("Status lines", NONE if share is None else f"{share:.0%}", declared),
        ("Detections", f"{scan['fires']:,}", rate),
        ("Left unanswered", f"{scan['unanswered']:,}", f"at a stop, {scan['would_hold']:,} had no answer yet"),
        ("Stopped short", f"{scan['stopped_short']:,}", kinds),
        ("Sat idle", span(scan["sat_seconds"]), "at self-fixable problems, until a person typed"),
    ]


def kinds(scan: Json, true_hold: bool) -> list[tuple[str, int]]:
    return [(plain(row["kind"]), row["places"]) for row in scan["kinds"] if row["true_hold"] == true_hold]


def sections(scan: Json) -> list[Section]:
    questions = [_place(place) for place in scan["places"] if place["verdict"] == "true_hold"]
    ours = [_place(place) for place in scan["places"] if place["verdict"] != "true_hold"]
    lines = scan["status_lines"]
    doubted = list(map(_disagreement, lines["disagreements"]))
    models = lines["by_model"] if lines["declared"] and any(row["model"] for row in lines["by_model"]) else []
    every = [
        Section(
            "Problems that recur",
            "The same blocker in more than one session.",
            list(map(_recurring, scan["recurring"])),
        ),
        Section(
            "Pasted into briefs",
            "These tell helpers to hold, with no attempt and no owner.",
            list(map(_pasted, scan["pasted"])),
        ),
        Section("Self-fixable", "The longest wait first.", ours, scan["self_fixable"] - len(ours)),
        Section("True holds", "These read as questions for a person.", questions, scan["true_holds"] - len(questions)),
        Section("Status lines by model", "The share of reports that end with one.", list(map(_model, models))),
        Section(
            "Clear, but the prose disagrees",
            "These end with “stoprule: clear”, so the hook lets them pass. The newest first.",
            doubted,
            lines["disagreeing"] - len(doubted),
        ),
        Section(
            "Skipped",
            f"{count(scan['unreadable_lines'], 'line')} could not be read: damaged, half-written or over 16 MB.",
            list(map(_damaged, scan["unreadable"])),
        ),
    ]
    return [section for section in every if section.rows]


def next_steps(scan: Json) -> list[tuple[str, str]]:
    if not scan["sessions"]:
        wider = [("Look further back, without --since:", "stoprule scan")] if scan["since"] else []
        return [
            *wider,
            ("If Claude Code or Codex keeps its sessions elsewhere, name the folder:", "stoprule scan FOLDER"),
            ("With no history yet, see what stoprule does:", "stoprule demo"),
        ]
    return [
        ("Find instructions that tell your agents to stop:", "stoprule lint"),
        ("Have the hook catch blockers as they are reported:", "stoprule install"),
    ]


def where(sighting: Json) -> str:
    return _from_home(sighting["file"]) + (f":{sighting['line']}" if sighting["line"] else "")


def link(sighting: Json) -> str:
    return Path(sighting["file"]).absolute().as_uri() + (f"#L{sighting['line']}" if sighting["line"] else "")


def _from_home(path: str) -> str:
    home = os.path.expanduser("~") + os.sep
    return "~/" + path.removeprefix(home) if path.startswith(home) else path


def _model(row: Json) -> SectionRow:
    facts = f"{row['share']:.0%}: {row['declared']:,} of {count(row['reports'], 'report')}"
    return SectionRow(row["model"] or "unknown model", "plain", facts, "", [])


def _disagreement(report: Json) -> SectionRow:
    facts = " · ".join(filter(None, [moment(report["at"]), report["model"], f"rule {report['rule']}"]))
    return SectionRow(plain(report["kind"]), "warn", facts, report["evidence"], [("", report)])


def _place(place: Json) -> SectionRow:
    is_report = place["source"] == "helper"
    facts = [moment(place["at"]), "a helper's report" if is_report else "the session's last message"]
    facts += ["declared"] if place["declared"] else []
    if place["answer"]:
        facts.append(_ANSWERS[place["answer"]])
    else:
        facts += ["unanswered"] if is_report else []
        facts.append("nobody came back" if place["sat_seconds"] is None else f"sat {span(place['sat_seconds'])}")
    tone = "info" if place["verdict"] == "true_hold" else "good" if place["answer"] else "bad"
    return SectionRow(plain(place["kind"]), tone, " · ".join(facts), place["evidence"], [("", place)])


def _recurring(problem: Json) -> SectionRow:
    facts = f"{problem['times']:,} times in {problem['sessions']:,} sessions"
    return SectionRow(plain(problem["kind"]), "warn", facts, problem["evidence"], _first_and_last(problem))


def _pasted(instruction: Json) -> SectionRow:
    facts = f"{instruction['times']:,} briefs in {count(instruction['sessions'], 'session')}"
    return SectionRow(instruction["rule"], "other", facts, instruction["text"], _first_and_last(instruction))


def _damaged(file: Json) -> SectionRow:
    facts = file["error"] or count(file["lines"], "line")
    return SectionRow("unreadable", "plain", facts, "", [("first" if file["lines"] > 1 else "", file)])


def _first_and_last(group: Json) -> list[tuple[str, Json]]:
    return [(f"{end} {moment(group[end]['at'])}", group[end]) for end in ("first", "last")]
