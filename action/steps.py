"""The steps of the GitHub Action in action.yml: `prepare`, `work` and `publish`."""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
from contextlib import closing

from stoprule.messages.parking import label

from stoprule.core import units
from stoprule.core.records import Hold, Run, Unit
from stoprule.core.runs import is_of_a_parked_unit
from stoprule.core.unheard import is_asked_by
from stoprule.detect.redact import safe
from stoprule.errors import BadInput, Refusal
from stoprule.messages.summary import standing
from stoprule.record import replace
from stoprule.service import parking, plans
from stoprule.service.status import catch_up
from stoprule.store.db import Store
from stoprule.system import git, parked_work
from stoprule.text import listed, short

REFS, FETCHED, OUTGOING = "refs/stoprule/", "refs/stoprule-fetched/", "refs/stoprule-outgoing/"
_WITH_TOKEN = ["git", "-c", "credential.helper=", "-c", "credential.helper=!gh auth git-credential"]
_IDENTITY = {"user.name": "stoprule", "user.email": "stoprule@users.noreply.github.com"}
_LONGEST_BODY = 50_000  # characters; GitHub takes 65,536 for a pull request


def prepare() -> None:
    branch, base = given("branch"), given("base")
    if branch == base:
        raise BadInput(f"`branch` and `base` are both {base}; give the work a branch of its own.")
    for name in (branch, base):
        call("git", "check-ref-format", "--branch", name)
    for key, value in _IDENTITY.items():
        if not git.optional(".", "config", key):
            call("git", "config", key, value)
    deepen = ["--unshallow"] * (call("git", "rev-parse", "--is-shallow-repository") == "true")
    wanted = ["+refs/heads/*:refs/remotes/origin/*", f"+{REFS}*:{REFS}*", f"+{REFS}*:{FETCHED}*"]
    call(*_WITH_TOKEN, "fetch", "--prune", *deepen, "origin", *wanted)
    exists = git.optional(".", "rev-parse", "--verify", "--quiet", f"refs/remotes/origin/{branch}")
    call("git", "switch", "--no-track", "--force-create", branch, f"refs/remotes/origin/{branch if exists else base}")
    try:
        call("git", "merge", "--ff", "--no-edit", f"origin/{base}")
    except Refusal as error:
        git.optional(".", "merge", "--abort")
        raise Refusal(
            f"No work was done, because {base} cannot be merged into {branch}; merge it by hand. {error}"
        ) from None


def work() -> None:
    """Becomes `stoprule headless`."""
    flags = [
        f"--{key}={value}"
        for key in ("plan", "host", "max-minutes", "max-dollars", "max-starts")
        if (value := given(key))
    ]
    flags += [f"--check={line.strip()}" for line in given("checks").splitlines() if line.strip()]
    if bool(given("unit")) != bool(given("answer")):
        raise BadInput("Give both `unit` and `answer`, or neither.")
    if given("unit"):
        flags += ["--answer", given("unit"), given("answer")]
    try:
        host_args = shlex.split(given("host-args"))
    except ValueError as error:
        raise BadInput(f"`host-args` cannot be split into words: {error}.") from None
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NIGHT_", "INPUT_"))}
    environment |= {"STOPRULE_TEAM_URL": given("team-url")} if given("team-url") else {}
    stoprule = [sys.executable, "-P", "-m", "stoprule"]
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":  # any other machine's home outlives the job
        call(*stoprule, "install", f"--host={given('host')}")
    os.execve(
        sys.executable, [*stoprule, "headless", given("name"), "--keep-going", *flags, "--", *host_args], environment
    )


def publish() -> None:
    """The summary comes first, so that nothing that fails later can cost it."""
    with closing(Store()) as store:
        catch_up(store)
        if not (run := store.runs.named(git.locate(".").project, given("name"))):
            raise Refusal("The run did not start; the log of the step before says why.")
        output("state", run.state)
        summarize(report := _report(store, run))
        notes = _prepare_refs(store, run)
        needs_a_person = run.state != "done" or bool(store.holds.open_for(run))
    if notes:
        summarize(fenced(notes))
    branch, base = given("branch"), given("base")
    is_ahead = call("git", "rev-list", "--count", f"refs/remotes/origin/{base}..refs/heads/{branch}") != "0"
    if needs_a_person and not is_ahead:  # GitHub opens no pull request without a commit
        commit = call("git", "commit-tree", "-p", branch, "-m", f"Start run {run.name}", f"{branch}^{{tree}}")
        call("git", "update-ref", f"refs/heads/{branch}", commit)
    if needs_a_person or is_ahead:
        _push(run, branch)
        title = f"{run.name}: {'needs you' if needs_a_person else 'done'}"
        output("pull-request", url := _pull_request(branch, base, title, report + (fenced(notes) if notes else "")))
        summarize(f"The pull request is {url}\n")


def _report(store: Store, run: Run) -> str:
    root, holds = run.place.checkout, store.holds.open_for(run)
    shared, plan = store.budgets[run.family], plans.committed_now(store, run)
    text = f"## Run `{run.name}`\n\n" + fenced([*standing(run, plan, shared, store.now, git.uncommitted(root), 120)])
    lines = []
    for unit in run.units.parked:
        asked = [f"  It asks ({hold.category}): {hold.question}" for hold in holds if hold.id in unit.holds]
        lines += [f"Parked: {label(unit)}", *(asked or [f"  {unit.reason}"])]
    others = [hold for hold in holds if not any(hold.id in unit.holds for unit in run.units.parked)]
    if lines := lines + [f"Open question ({hold.category}): {hold.question}" for hold in others]:
        text += "### Needs a person\n\n" + fenced(lines)
    if run.units.parked:
        text += "To go on with a parked unit, run the workflow again with its number as `unit`, and your `answer`.\n\n"
    return text


def _prepare_refs(store: Store, run: Run) -> list[str]:
    """Make the copies of the run's refs that are to be pushed. Returns what they lack."""
    root, notes = run.place.checkout, []
    known = {unit.ref: unit for unit in units.known(run)}
    if (unit := run.units.current) and not unit.commit and (unit.was_parked or git.uncommitted(root)):
        unit = replace(unit, holds=[hold.id for hold in store.holds.of_run(run) if _is_own(run, unit, hold)])
        known[unit.ref] = unit = replace(unit, reason=run.reason or "", rule="job_ended", after=[])
        try:
            parking.save(store, run, unit)  # its files would go with the machine
        except Refusal as error:
            notes.append(f"The uncommitted work of {label(unit)} is not pushed, because {error}.")
    fetched = [commit for commit, _ in _refs(run, FETCHED).values()]
    for name in _refs(run, OUTGOING):
        parked_work.point(root, OUTGOING + name, None)
    for name, (commit, _) in _refs(run, REFS).items():
        unit, copy = known.get(REFS + name), commit
        if unit or commit not in fetched:
            message = parking.message(store, run, unit) if unit else call("git", "log", "-1", "--format=%B", commit)
            whole = given("push-untracked").lower() == "true" or commit in fetched
            copy = parked_work.rewritten(root, commit, message, whole)
            if lost := sorted({*parked_work.files(root, commit)} - {*parked_work.files(root, copy)}):
                notes.append(f"Untracked, so left out of {REFS}{name} (see `push-untracked`): {listed(lost)}")
        parked_work.point(root, OUTGOING + name, copy)
    return notes


def _is_own(run: Run, unit: Unit, hold: Hold) -> bool:
    return is_asked_by(unit, hold) and not is_of_a_parked_unit(run, hold)


def _refs(run: Run, prefix: str) -> dict[str, tuple[str, str]]:
    """This run's parked and kept refs, by their names under the prefix."""
    own = units.refs_of(run).removeprefix(f"{REFS}parked/")
    found = [parked_work.messages(run.place.checkout, f"{prefix}{kind}/{own}") for kind in ("parked", "kept")]
    return {ref.removeprefix(prefix): value for each in found for ref, value in each.items()}


def _push(run: Run, branch: str) -> None:
    head, outgoing = f"refs/heads/{branch}", _refs(run, OUTGOING)
    changes = [f"+{OUTGOING}{name}:{REFS}{name}" for name in outgoing]
    changes += [f":{REFS}{name}" for name in _refs(run, FETCHED) if name not in outgoing]
    try:
        call(*_WITH_TOKEN, "push", "--atomic", "--no-verify", "origin", f"{head}:{head}", *changes)
    except Refusal as error:
        bundle = os.path.join(os.path.dirname(os.environ["STOPRULE_HOME"]), "work.bundle")
        call("git", "bundle", "create", bundle, head, *(OUTGOING + name for name in outgoing), "--not", "--remotes")
        output("bundle", bundle)
        output("bundle-name", re.sub(r"\W", "-", run.name))
        fetch = shlex.join(["git", "fetch", "work.bundle", "refs/heads/*:refs/heads/*", f"+{OUTGOING}*:{REFS}*"])
        raise Refusal(
            f"{error}\nThe work is in this job's artifact. To get it, unpack that and run:\n{fetch}"
        ) from None


def _pull_request(branch: str, base: str, title: str, body: str) -> str:
    between, text = [f"--head={branch}", f"--base={base}"], [f"--title={title}", "--body-file=-"]
    found = json.loads(call("gh", "pr", "list", *between, "--state=open", "--json=url,isCrossRepository"))
    if url := next((each["url"] for each in found if not each["isCrossRepository"]), ""):
        call("gh", "pr", "edit", url, *text, stdin=body)
    return url or call("gh", "pr", "create", *between, *text, stdin=body).splitlines()[-1]


def given(name: str) -> str:
    return os.environ.get(f"NIGHT_{name.upper().replace('-', '_')}", "").strip()


def call(*argv: str, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        command = short(" ".join([argv[0], *(word for word in argv[1:] if word not in _WITH_TOKEN)]), 80)
        raise Refusal(f"`{command}` failed:\n{(done.stdout + done.stderr).strip()[-2000:]}")
    return done.stdout.strip()


def fenced(lines: list[str]) -> str:
    """Anyone's text as a code block that it cannot close, so that it makes no link, image or mention."""
    text = safe("\n".join(lines))
    text = text if len(text) <= _LONGEST_BODY else f"{text[:_LONGEST_BODY]}\n(The rest is in the job's log.)"
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n\n"


def summarize(markdown: str) -> None:
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as file:
        file.write(markdown)


def output(name: str, value: str) -> None:
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        file.write(f"{name}={value}\n")


if __name__ == "__main__":
    # GitHub would obey a line such as `::error::` in an agent's words.
    print(f"::stop-commands::{(token := secrets.token_hex())}", flush=True)
    try:
        {"prepare": prepare, "work": work, "publish": publish}[sys.argv[1]]()
    except (Refusal, BadInput) as failure:
        summarize(fenced([str(failure)]))
        sys.exit(safe(str(failure)))
    finally:
        print(f"::{token}::")
