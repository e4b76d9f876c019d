"""Phases, checks and fix rounds.

Declared phases are in order, and each is a gate with its own checks; without a list, phases are free names. A gate that
is refused on a new tree is a fix round. Three at one gate, or two that fail alike, escalate.
"""

import re

from stoprule.core import events, passing_tests, progress, runs, undelivered
from stoprule.core.change import Change
from stoprule.core.records import LIVE, UNFINISHED, Cause, CheckResult, CheckState, Gates, Question, Run
from stoprule.core.runs import unfinished
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput
from stoprule.record import Literal, replace
from stoprule.text import digest, ending

DONE = "done"  # the last gate, which has every check
OLD_TESTS = "old tests"  # the gate after DONE: the checks with the tests as they were
MOST_ROUNDS = 3
ACCEPT = "Accept"
MERGED = "gh:merged"
OUT_OF_TIME = "Stopped at its time limit of"
_LINES = 30  # of a check's output; only its end is kept, so its start is arbitrary

# What differs between two runs of one failure. Counts and compared values stay: "3 failed" is not "1 failed".
_NOISE = r"""(?xi)
      \d{4}-\d\d-\d\d (?:[T ]\d[\d:.,]*(?:Z|[+-][\d:]+)?)? | \b\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?       # dates and times
    | \b(?:\d+(?:\.\d+)?[ ]?(?:[nµum]?s|secs?|seconds?|m|mins?|minutes?|h))+\b | duration\w*:?[ ][\d.]+  # durations
    | (?<![\w.~@-]) (?!\d+/\d+\b(?![/.]\w)) [\w.~@-]* (?:[/\\][\w.~@-]+)+                           # paths
    | \b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b | \b0x[\da-f]+ | \b(?=[a-f]*\d)[\da-f]{7,}\b       # ids
    | (?:\#|\b(?:pid|id|port|seed)[ :=]*)\d+
    | (?<=[a-z_\d]):\d+ | \blines?[ ]\d+ | \(\d+,\d+\) | ^[ >]*\d+[ ]\|                              # line numbers
    | [-=_]{2,}                                                     # rulers, whose length depends on the rest
    """


def fingerprint(failures: dict[str, str]) -> str:
    """The same for equivalent failures. It takes the output of each red check."""
    lines = [line for name, output in sorted(failures.items()) for line in (name, *output.splitlines()[-_LINES:])]
    return digest(" ".join(word for line in lines for word in re.sub(_NOISE, " ", line).split()).encode())


def ahead(gates: Gates) -> list[str]:
    """The current phase and those after it."""
    names = list(gates.phases)
    return names[names.index(gates.phase) :] if names else [gates.phase]


def crossed(run: Run, target: str) -> list[str]:
    """The phases that a move leaves behind. Going back leaves none, so that a red check can always be fixed."""
    if run.gates.phases and target not in run.gates.phases:
        raise BadInput(f"Run {run.name} has no phase {target!r}; use one of {', '.join(run.gates.phases)}.")
    names = ahead(run.gates)
    return names[: names.index(target)] if target in names else []


def due(gates: Gates) -> list[str]:
    """The checks up to the next gate, and those of no phase. A later phase's check may still be red."""
    later = [phase for phase in ahead(gates) if gates.phases.get(phase)][1:]
    postponed = {name for phase in later for name in gates.phases[phase]}
    reached = {name for phase, names in gates.phases.items() if phase not in later for name in names}
    return [name for name in gates.checks if name in reached or name not in postponed]


def asks_for_ci(command: str) -> bool:
    return bool(re.fullmatch(r"\s*gh\s+pr\s+checks(\s+--required)?\s*", command))


def asks_github(command: str) -> bool:
    return command == MERGED or asks_for_ci(command)


def local(gates: Gates) -> list[str]:
    """The due checks that can run on a commit which has not been pushed."""
    return [name for name in due(gates) if not asks_github(gates.checks[name])]


def due_in(gates: Gates, state: CheckState) -> list[str]:
    """The due checks whose last result was this one."""
    return [name for name in due(gates) if name in gates.results and gates.results[name]["state"] == state]


def enter_phase(run: Run, phase: str) -> Change:
    if phase == (left := unfinished(run).gates.phase):
        return Change()
    run = replace(run, gates=replace(run.gates, phase=phase), progress=progress.phase_entered(run))
    return Change(run, events.PhaseEntered(run=run, session=run.owner, text=f"{left} -> {phase}"))


def record_results(run: Run, results: dict[str, CheckResult]) -> Change:
    """A check that could not be measured this time does not erase a red result."""
    if run.state not in UNFINISHED:
        return Change()
    red = [name for name, old in run.gates.results.items() if old["state"] == "red"]
    kept = {name: new for name, new in results.items() if new["state"] != "not_measured" or name not in red}
    run = replace(run, gates=replace(run.gates, results=run.gates.results | kept))
    return Change(run, events.ChecksRun(run=run, session=run.owner, results=_states(results)))


def passed(run: Run, gate: str) -> Run:
    rounds = {name: trees for name, trees in unfinished(run).gates.rounds.items() if name != gate}
    return replace(run, gates=replace(run.gates, rounds=rounds))


def refused(
    run: Run, gate: str, tree: str, failed: dict[str, CheckResult]
) -> tuple[Change, Literal["same_failure", "fix_rounds"] | None]:
    """Also returns the rule by which the run escalates, if any. Only a red check makes a fix round."""
    red = red_output(failed)
    earlier = rounds = unfinished(run).gates.rounds.get(gate, {})
    if red and run.state in LIVE and tree not in earlier:
        rounds = earlier | {tree: fingerprint(red)}
        run = replace(run, gates=replace(run.gates, rounds=run.gates.rounds | {gate: rounds}))
    number = len(rounds) if red else 0
    change = Change(
        run, events.GateRefused(run=run, session=run.owner, rule=gate, results=_states(failed), round=number)
    )
    return change, None if rounds == earlier else out_of_rounds(list(rounds.values()))


def out_of_rounds(failures: list[str]) -> Literal["same_failure", "fix_rounds"] | None:
    if failures[-2:-1] == failures[-1:]:
        return "same_failure"
    return "fix_rounds" if len(failures) >= MOST_ROUNDS else None


def await_report(run: Run, command: str, commit: str | None, now: float) -> tuple[Run, float]:
    """Also returns how long the check has waited for GitHub to report on `commit`. A `commit` of None ends the wait."""
    since = run.gates.awaited.get(command, {}).get(commit or "", now)
    awaited = run.gates.awaited | {command: {commit: since} if commit else {}}
    return replace(run, gates=replace(run.gates, awaited=awaited)), now - since


def saw_pull_request(run: Run, number: int | None, attempts: dict[str, str], starts: dict[str, int]) -> Change:
    """A job with a new link on the same commit was rerun. `starts` says how often each workflow run was started."""
    if run.state not in UNFINISHED:
        return Change()
    was = run.gates
    has_new_link = any(was.attempts.get(job, link) != link for job, link in attempts.items())
    reruns = max([has_new_link, *(count - was.starts.get(key, count) for key, count in starts.items())])
    gates = replace(was, pull_request=number or was.pull_request, attempts=attempts or was.attempts)
    run = replace(run, gates=replace(gates, starts=was.starts | starts))
    return Change(run, *[events.CiRerun(run=run, session=run.owner, rule="noticed")] * reruns)


def rerun_started(run: Run, workflow_runs: list[str]) -> Change:
    """The jobs' links are forgotten, so that their new ones are not counted as a second rerun."""
    starts = {key: count + (key in workflow_runs) for key, count in run.gates.starts.items()}
    run = replace(unfinished(run), gates=replace(run.gates, attempts={}, starts=starts))
    return Change(run, events.CiRerun(run=run, session=run.owner, rule="command"))


def asked_about_recipe(run: Run, question: Question, recipe: str) -> Run:
    return replace(run, gates=replace(run.gates, recipe_question=question.id, recipe=recipe))


def accepts(question: Question) -> bool:
    """Whether a person has accepted the changed recipe that this question asked about."""
    return bool(question.author) and (question.answer or "").strip(" .!\"'").casefold() == ACCEPT.casefold()


def diagnose(last_message: str, red_checks: list[str]) -> Diagnosis:
    """Why a run made no progress. The first rule that applies wins, and `environment` is never a default."""
    from stoprule.detect.replies import stall_reason

    if said := stall_reason(last_message):
        cause, rule, sentence = said
        return Diagnosis(cause=cause, rule=rule, evidence=sentence)
    if red_checks:
        return Diagnosis(cause="code", rule="red_check", evidence=", ".join(red_checks))
    return Diagnosis(cause="decision", rule="nothing_red", evidence=ending(last_message))


def diagnose_question(question: Question, of_a_unit: bool = False) -> Diagnosis:
    name = f"{question.label} ({question.category})"
    reason = f"{f'it asked {name}' if of_a_unit else f'{name} is open and nothing else moves'}: {question.question}"
    cause: Cause = "environment" if question.category == "permission_denied" else "decision"
    return Diagnosis(cause=cause, rule="true_hold", reason=reason, evidence=question.question)


def stop_for_a_question(run: Run, open_questions: list[Question]) -> Change:
    """A run with nothing else to do stops for its open question, so that its runner can wait for the answer."""
    if not open_questions or due_in(run.gates, "red"):
        return Change()
    return runs.escalate(run, diagnose_question(open_questions[0]), question=open_questions[0].id)


def finish(run: Run, doubt: str | None, open_questions: list[Question], by_a_person: bool, flags: list[str]) -> Change:
    """The gates are passed. A runner's run stays open for questions and undelivered messages, which need a session."""
    if run.runner and not by_a_person:
        if open_questions:
            return stop_for_a_question(run, open_questions)
        if undelivered.is_any_left(run):
            return Change()
    return runs.finish(run, doubt, flags)


def out_of_time(results: dict[str, CheckResult]) -> list[str]:
    return [
        name for name, found in results.items() if found["state"] == "not_measured" and OUT_OF_TIME in found["output"]
    ]


def at_start(run: Run, commit: str) -> Run:
    """The checks have just run on this commit, and later work is compared with it."""
    passed = {name: passing_tests.to_pass(found) for name, found in run.gates.results.items()}
    return replace(run, gates=replace(run.gates, start=commit, passed_at_start=passed))


def red_output(results: dict[str, CheckResult]) -> dict[str, str]:
    return {name: result["output"] for name, result in results.items() if result["state"] == "red"}


def _states(results: dict[str, CheckResult]) -> dict[str, CheckState]:
    return {name: result["state"] for name, result in results.items()}
