"""What is said about a run."""

from stoprule.core import budget, progress
from stoprule.core.progress import GitState
from stoprule.core.records import Author, Budget, Idleness, Plan, Question, Resource, Run
from stoprule.text import amount, ending, listed, quoted, short

NO_PROGRESS: dict[progress.Stall, str] = {
    "checkout_lost": "its checkout {run.place.checkout} no longer exists",
    "other_branch": "the checkout is on {visiting}, and only commits on {run.place.branch} or a new branch count",
    "empty_commit": "the last commit changed nothing that counts, or only restored an earlier tree",
    "phase_swing": "the phase only swung back to one that it has been in with this tree",
    "no_commit": "nothing new was committed",
    "no_change": "the working tree is as it has been before",
    "busywork": "the phase has changed too often with no other work",
    "no_phase": "the phase has not changed, and outside git only phases count",
}
IDLE: dict[Idleness, str] = {
    "api_failure": "an API failure ({})",
    "permission_prompt": "a permission prompt ({})",
    "bad_config": "a config error, so that its stops are not held ({})",
}
_ASK_A_PERSON = "If only a person can unblock it, run `stoprule blocked raise CATEGORY TEXT`."
WAYS_OUT = "When the goal is met, run `stoprule run done`. " + _ASK_A_PERSON
UNIT = "Finish your unit, {unit}: commit your work, and run `stoprule run done`. " + _ASK_A_PERSON
RUN_WAIT = "A background shell is not a wait. To wait for one, run `stoprule run wait -- COMMAND` in the background."
USER_FIRST = "The user comes first: if they have asked you to stop or to wait, run `stoprule run pause` and stop."
USER_FIRST_WITHOUT_A_RUN = "The user comes first: if they have asked you to stop or to wait, do that."
LIMIT_IS_OVER = "The pause for the API's limit is over. Go on with the run from where you were."
WAIT_IS_OVER = "`stoprule run wait` has ended, though its shell has gone on to another command. Go on with the run."
HELD_ONCE = "This stop is held once, because a helper's report has no answer yet."
WAIT_FOR_HELPER = "A helper is still at work, and this host would exit and lose it. Wait for its report, then go on."


def status_of(run: Run, with_goal: bool = True) -> str:
    goal, stalls = f"goal: {quoted(run.goal, 400)}; " if run.goal and with_goal else "", run.progress.stalls
    return f"Run {run.name} is not finished ({goal}phase: {run.gates.phase}; stops without progress: {stalls} of 2)."


def user_first(run: Run | None) -> list[str]:
    """A runner's session has no user, so it gets no such line."""
    return [] if run and run.runner else [USER_FIRST if run else USER_FIRST_WITHOUT_A_RUN]


def no_progress(run: Run, seen: GitState) -> str:
    return NO_PROGRESS[progress.why_none(run, seen)].format(run=run, visiting=seen.visiting)


def keep_going(run: Run, stall: str | None, is_first: bool, has_shell: bool, question: Question | None) -> list[str]:
    """Only the first message after a start or resume gives the goal and the long advice."""
    if run.unit:
        return [*[RUN_WAIT] * has_shell, _ways_out(run)]
    lines = [status_of(run, with_goal=is_first)]
    red = [name for name, result in run.gates.results.items() if result["state"] == "red"]
    later = []
    if run.gates.phases:  # without phases every check is due, which spares a held stop an import
        from stoprule.core import gates

        red, later = gates.due_in(run.gates, "red"), gates.ahead(run.gates)[1:]
    if red:
        lines.append(f"Red when last run: {listed(red)}. `stoprule run check` runs the checks again.")
    if later:
        lines.append(f"When this phase is finished, run `stoprule run phase {later[0]}`.")
    if stall:
        commit = (
            " Uncommitted edits do not count: commit them, if the user allows commits." if wants_commits(run) else ""
        )
        lines.append(f"No progress since the last stop: {stall}.{commit} The next stop without progress escalates.")
    if has_shell:
        lines.append(RUN_WAIT)
    if question:
        lines.append(
            f"{question.label} has no answer yet: {quoted(question.question, 160)} Do only what does not need it."
        )
    step = (
        " and commit it"
        if wants_commits(run)
        else ""
        if run.place.in_git
        else " and mark it with `stoprule run phase NAME`"
    )
    ways_out = WAYS_OUT if is_first else "Finish with `stoprule run done`, or ask with `stoprule blocked raise`."
    return [*lines, f"Do the next step{step}. {ways_out}"]


def wants_commits(run: Run) -> bool:
    return run.place.in_git and run.progress.commits


def by_whom(author: Author) -> str:
    routes = {
        "terminal": "at a terminal",
        "phone": "from a phone",
        "team": "from another machine",
        "web": "in a browser",
    }
    return f"{short(author.name, 60)}, {routes.get(author.route, 'in a chat, as its agent recorded it')}"


def told(run: Run, text: str, author: Author) -> str:
    return f"A message for run {run.name} from {by_whom(author)}: {quoted(text, 4000)}"


def resumed_by(run: Run, author: Author) -> str:
    return f"{status_of(run)} It was resumed by {by_whom(author)}."


def back_on(parent: Run, child: Run) -> str:
    return f"A person cancelled run {child.name}, so this session is back on its parent. {status_of(parent)}"


def record_the_answer(question: Question) -> str:
    return (
        f"{question.label} is still open: {quoted(question.question, 160)} If the user's message answers it, "
        f'record their words with `stoprule blocked answer {question.label} "THEIR WORDS"`. '
        "If it does not, leave it open."
    )


def after_compaction(run: Run) -> str:
    if run.unit:  # the unit may have been claimed or parked already
        is_open = run.unit.stage == "working" and not run.escalation
        return _ways_out(run) if is_open else "Your unit is with the runner now. End with a few lines on what you did."
    return f"{status_of(run)} This session owns it, and it is {run.shown_state}. {_ways_out(run)}"


def _ways_out(run: Run) -> str:
    return UNIT.format(unit=quoted(run.unit.title)) if run.unit else WAYS_OUT


def resume_command(run: Run, flags: str = "") -> str:
    """The command that continues a run in the way in which it last ran."""
    if run.restart is None:
        return take_over_command(run) + flags
    return f"stoprule headless {run.name}{flags} {run.restart}".rstrip()


def take_over_command(run: Run) -> str:
    return f"stoprule run resume {run.name}"


def how_to_resume(runs: list[Run]) -> str:
    others = f" (so are {listed([run.name for run in runs[:-1]])})" if runs[1:] else ""
    return (
        f"Run {runs[-1].name} in this checkout is unfinished and has no owner{others}. "
        f"If this session is meant to carry it on, run `{take_over_command(runs[-1])}`."
    )


def name_taken(run: Run) -> str:
    return (
        f"A run {run.name} is unfinished in {run.place.checkout}; give this one another name, "
        f"or take that one over with `{take_over_command(run)}`."
    )


def belongs_to_another(run: Run) -> str:
    return f"Run {run.name} belongs to another session; to take it over, run `{take_over_command(run)}`."


def budget_spent(shared: Budget, lacks: Resource) -> str:
    return f"budget spent: {amount(shared.limits[lacks])} {lacks}"


def raise_budget_command(run: Run, shared: Budget, lacks: Resource) -> str:
    return resume_command(run, f" --max-{lacks} {amount(max(shared.limits[lacks] * 2, shared.used.get(lacks, 0) + 1))}")


def answer_command(question: int) -> str:
    return f'stoprule blocked answer H{question} "YOUR ANSWER"'


def tell_command(run: Run) -> str:
    return f'stoprule run tell {run.name} "WHAT TO DO"'


def next_command(run: Run, shared: Budget, now: float) -> str:
    """What a person types so that a run which has stopped can go on."""
    if run.escalation and run.escalation.hold:
        return answer_command(run.escalation.hold)
    lacks = budget.spent(shared, now) or (run.escalation and run.escalation.lacks)
    return raise_budget_command(run, shared, lacks) if lacks else resume_command(run)


def stall_reason(stall: str, evidence: str, uncommitted: list[str]) -> str:
    files = f"; uncommitted, and left alone: {listed(uncommitted)}" if uncommitted else ""
    return f"no progress: {stall}" + (f"; {evidence}" if evidence else "") + files


def index_locked(path: str) -> str:
    return f"git cannot commit while {path} exists; if no git command is running, delete that file"


def cannot_commit(error: Exception) -> str:
    return f"git can make no commit, as when its signer is locked: {short(str(error), 400)}"


def merge_command(plan: Plan) -> str:
    if plan.was_rewritten:
        return f"git cherry-pick --no-merges {plan.merged[:12]}..{plan.branch}"
    return f"git merge {plan.branch}"


def not_merged(plan: Plan) -> str:
    users = plan.users_branch or "your detached HEAD"
    why = f"{users} was not fast-forwarded, because {plan.unmerged}"
    return f"{why}. To get the work, on {users} run `{merge_command(plan)}`"


def commit_rejected(output: str) -> str:
    return "the pre-commit hook rejects the commit" + (f", with {quoted(ending(output))}" if output else "")


def red_checks(names: list[str], stale_minutes: float | None) -> str:
    age = "" if stale_minutes is None else f" (as last recorded, {stale_minutes:.0f} min ago)"
    return f"red: {listed(names)}{age}" if names else f"no check is red{age}"


def escalated(run: Run, shared: Budget, now: float) -> str:
    cause, command = run.escalation and run.escalation.cause, next_command(run, shared, now)
    return f"Run {run.name} needs a person ({cause}): {as_sentence(short(run.reason or '', 900))} Next: `{command}`"


def as_sentence(reason: str) -> str:
    """Add a full stop, unless the text or its closing quotation has one."""
    return reason + "." * (reason.rstrip('"')[-1:] not in ".?!")


def after_prompt(before: Run, run: Run) -> list[str]:
    if run.state in ("paused", "limited") and run != before:
        return [f'Run {run.name} is paused, so stops are not held. Typing "resume" goes on with it.']
    if before.shown_state == "paused" != run.shown_state:
        return [f"{status_of(run)} It is active again."]
    if run.escalation and not run.escalation.hold:
        return [
            f"Run {run.name} has escalated, so stops are not held. "
            f"If the user wants it to go on, run `{take_over_command(run)}` first."
        ]
    return []


def not_a_helpers_command(verb: str) -> str:
    return f"`stoprule {verb}` is not a helper's to run, and nothing was changed. Tell the coordinator in your report."
