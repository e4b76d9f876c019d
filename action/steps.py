"""The steps of the GitHub Action in action.yml. They use only stoprule's command line, `stoprule.api`, git and gh."""

import json
import math
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile

from stoprule import api

REFS, FETCHED, OUTGOING = "refs/stoprule/", "refs/stoprule-fetched/", "refs/stoprule-outgoing/"
_STOPRULE = [sys.executable, "-P", "-m", "stoprule"]
_WITH_TOKEN = ["git", "-c", "credential.helper=", "-c", "credential.helper=!gh auth git-credential"]
_IDENTITY = {"user.name": "stoprule", "user.email": "stoprule@users.noreply.github.com"}
_MINUTES = 330  # GitHub ends a job after 360, and the last step needs some
_SECTION = 15_000  # bytes. A pull request has four sections, and GitHub takes 65,536 characters
_REVIEW = 500_000  # bytes; a job's summary takes 1 MiB
_DOUBTS = r"(?m)^(?:Unit \d+, )?(?:changed_tests|check_cannot_fail):"


class Failure(Exception):
    pass


def prepare() -> None:
    branch, base = given("branch"), f"refs/remotes/origin/{given('base')}"
    if branch == given("base"):
        raise Failure(f"`branch` and `base` are both {branch}; give the work a branch of its own.")
    for name in (branch, given("base")):
        git("check-ref-format", "--branch", name)
    for key, value in _IDENTITY.items():
        if not git("config", key, may_fail=True):
            git("config", key, value)
    deepen = ["--unshallow"] * (git("rev-parse", "--is-shallow-repository") == "true")
    wanted = ["+refs/heads/*:refs/remotes/origin/*", f"+{REFS}*:{REFS}*", f"+{REFS}*:{FETCHED}*"]
    call(*_WITH_TOKEN, "fetch", "--prune", *deepen, "origin", *wanted)
    git("worktree", "prune")  # a machine of the user's own may have the last job's clone
    git("update-ref", "-d", f"refs/heads/stoprule-run/{_name_in_git()}")
    start = _commit(f"refs/remotes/origin/{branch}")
    if start and (squash := _squash_of(start, base)) and not git("diff", "--name-only", squash[0], start, "--"):
        output("replaces", start)
        start = ""
    git("switch", "--no-track", "--force-create", branch, start or base)
    parked = [_commit(f"{commit}^") for name, commit in _refs(REFS).items() if name.startswith("parked/")]
    try:
        for commit in filter(None, [start, *parked]):
            if squash := _squash_of(commit, base):  # git must know that the two are one, or later edits would conflict
                message = f"Join {squash[0][:7]} with its squashed copy"
                joined = git("commit-tree", f"-p{squash[1]}", f"-p{squash[0]}", "-m", message, f"{squash[1]}^{{tree}}")
                if not _contains("HEAD", squash[0]) or not _contains("HEAD", squash[1]):
                    git("merge", "--no-ff", "-m", message, joined)
        git("merge", "--ff", "--no-edit", f"origin/{given('base')}")
    except Failure as error:
        git("merge", "--abort", may_fail=True)
        why = f"{given('base')} cannot be merged into {branch}"
        raise Failure(f"No work was done, because {why}; merge it by hand. {error}") from None


def _squash_of(tip: str, base: str) -> tuple[str, str] | None:
    """The last commit up to `tip` that was squashed or rebased into the base, and the base's first that has it all."""

    def changes(side: str, other: str) -> dict[str, set[str]]:
        commits = git("rev-list", "--first-parent", side, f"^{other}", "--").split()
        return {
            each: {*git("diff", "--name-only", "--no-renames", f"{other}...{each}").splitlines()} for each in commits
        }

    ours = changes(tip, base)
    theirs = changes(base, tip) if ours else {}
    for commit, files in ours.items():
        for other in (each for each in reversed(theirs) if files and files <= theirs[each]):
            if git("merge-tree", "--write-tree", other, commit, may_fail=True) == git("rev-parse", f"{other}^{{tree}}"):
                return commit, other
    return None


def work() -> None:
    keys = ("plan", "host", "jobs", "max-minutes", "max-dollars", "max-starts")
    flags = [f"--{key}={given(key)}" for key in keys if given(key)] + ["--allow-edits"] * is_on("allow-edits")
    for key, flag in (("checks", "check"), ("allow", "allow")):
        flags += [f"--{flag}={line.strip()}" for line in given(key).splitlines() if line.strip()]
    if bool(given("unit")) != bool(given("answer")):
        raise Failure("Give both `unit` and `answer`, or neither.")
    if given("unit"):
        flags += ["--answer", given("unit"), given("answer")]
    try:
        host_args = shlex.split(given("host-args"))
    except ValueError as error:
        raise Failure(f"`host-args` cannot be split into words: {error}.") from None
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NIGHT_", "INPUT_"))}
    environment |= {"STOPRULE_TEAM_URL": given("team-url")} if given("team-url") else {}
    is_githubs = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    minutes = _minutes(math.inf if given("max-minutes") and not is_githubs else _MINUTES)
    for host in given("host").split(",") if is_githubs else []:  # any other machine's home outlives the job
        call(*_STOPRULE, "install", f"--host={host.strip()}")
    command = [*_STOPRULE, "headless", given("name"), "--keep-going", "--merge", *flags, "--", *host_args]
    with subprocess.Popen(command, env=environment) as runner:
        for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals only the step's own process
            signal.signal(number, lambda number, _: runner.send_signal(number))
        try:
            runner.wait(minutes * 60 if minutes < math.inf else None)
        except subprocess.TimeoutExpired:
            output("stopped-after", f"{minutes:g}")
            runner.terminate()
    sys.exit(runner.returncode)


def _minutes(default: float) -> float:
    if (text := given("stop-after-minutes")) and not (re.fullmatch(r"\d*\.?\d+", text) and float(text)):
        raise Failure(f"`stop-after-minutes` is {text!r}; give a number above 0.")
    return float(text or default)


def publish() -> None:
    """The summary comes first, so that nothing that fails later can cost it."""
    found = api.status()
    if not (run := next((each for each in found["runs"] if each["name"] == given("name")), None)):
        raise Failure("The run did not start; the log of the step before says why.")
    output("state", run["state"])
    asked = [hold for hold in found["holds"] if hold["id"] in run["holds"]]
    flags = [f"Unit {each['unit']}, " * bool(each["unit"]) + f"{each['kind']}: {each['text']}" for each in run["flags"]]
    summarize(_report(run, asked, flags))
    summarize(notes := section("Not pushed", _prepare_refs()))
    review = call(*_STOPRULE, "review", "--", run["name"], may_fail=True)
    summarize(f"### Review\n\n{fenced(review, _REVIEW)}")

    branch, base = given("branch"), given("base")
    head, landed = f"refs/heads/{branch}", _commit(f"refs/heads/{run['landing_branch']}")
    tip = landed if landed and _contains(landed, head) else _commit(head)  # a killed runner has not moved the branch
    needs_a_person = run["state"] != "done" or bool(asked)
    if not (needs_a_person or _refs(FETCHED) or git("diff", "--name-only", f"refs/remotes/origin/{base}...{tip}")):
        return
    if needs_a_person and _contains(f"refs/remotes/origin/{base}", tip):  # GitHub opens no pull request for nothing
        tip = git("commit-tree", "-p", tip, "-m", f"Start run {run['name']}", f"{tip}^{{tree}}")
    _push(tip)
    if _contains(f"refs/remotes/origin/{base}", tip):
        return
    between = [f"--head={branch}", f"--base={base}"]
    listing = json.loads(call("gh", "pr", "list", *between, "--state=open", "--json=url,isCrossRepository,body"))
    old: dict[str, str] = next((each for each in listing if not each["isCrossRepository"]), {})
    # Each job has a new store, so only the pull request remembers the flags of the commits that are in it.
    earlier = re.search(r"(?ms)^### Flags\s+(`{3,})text\r?\n(.*?)^\1\r?$", old.get("body", ""))
    flags = list(dict.fromkeys(flags + (earlier[2].splitlines() if earlier else [])))
    doubt = ", unverified" * _is_unverified(run, flags)
    text = [f"--title={run['name']}: {'needs you' if needs_a_person else 'done'}{doubt}", "--body-file=-"]
    job = "{}/{}/actions/runs/{}".format(
        *(os.environ[f"GITHUB_{key}"] for key in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    )
    body = f"{_report(run, asked, flags)}{notes}The review, unit by unit, is in [the job's summary]({job}).\n"
    said = call("gh", "pr", *(["edit", old["url"]] if old else ["create", *between]), *text, stdin=body)
    output("pull-request", url := old.get("url") or said.splitlines()[-1])
    summarize(f"The pull request is {url}\n")


def _report(run: api.RunView, asked: list[api.QuestionView], flags: list[str]) -> str:
    """Riskiest first."""
    labels = {unit["ref"]: f"Unit {unit['number']}, {unit['title']}," for unit in run["parked"]}
    askers = {key: labels[unit["ref"]] for unit in run["parked"] for key in unit["holds"]}
    needs = [
        f"{askers.get(hold['id'], 'The run')} asks ({hold['category']}): {hold['question']}"
        + f" Options: {' | '.join(hold['options'])}" * bool(hold["options"])
        for hold in reversed(asked)
    ]
    stalled = [unit for unit in run["parked"] if not unit["holds"]]
    needs += [f"{labels[unit['ref']]} is parked ({unit['cause']}): {unit['reason']}" for unit in stalled]
    how = "To go on with a parked unit, run the workflow again with its number as `unit`, and your `answer`.\n\n"

    plan, cost, minutes = run["plan"], run["budget"]["dollars"]["used"], given("stopped-after")
    counts = f", {plan['ticked']} of {plan['items']} units done" if plan else ""
    lines = [
        f"{run['name']}: {run['state']}{counts}" + f", {len(run['parked'])} parked" * bool(run["parked"]),
        f"The job's {minutes} minutes were up; run the workflow again to go on." if minutes else run["reason"] or "",
        "Unverified: its checks do not vouch for this work." * _is_unverified(run, flags),
        *(f"Check {check['name']}: {check['state'].replace('_', ' ')}" for check in run["checks"]),
        f"Cost: {'at least ' * bool(run['unpriced_sessions'])}${cost:.2f}" if cost else "",
    ]
    flags = sorted(flags, key=lambda line: not re.match(_DOUBTS, line))
    parts = section("Needs a person", needs), how * bool(labels), section("Flags", flags), section("The run", lines)
    return "".join(parts)


def _is_unverified(run: api.RunView, flags: list[str]) -> bool:
    is_in_doubt = any(re.match(_DOUBTS, line) for line in flags)
    return is_in_doubt or not run["checks"] or (run["state"] == "done" and not run["verified"])


def _prepare_refs() -> list[str]:
    """Make the copies of the run's refs that are to be pushed. Returns what they lack."""
    fetched, notes = _refs(FETCHED), []
    for name in _refs(OUTGOING):
        git("update-ref", "-d", OUTGOING + name)
    for name, commit in _refs(REFS).items():
        if commit not in fetched.values() and not is_on("push-untracked") and _commit(f"{commit}^2"):
            before = [old for key, old in fetched.items() if name.partition("/")[2].startswith(key.partition("/")[2])]
            if files := sorted(_files(commit).difference(*map(_files, [f"{commit}^2", *before]))):
                shown = ", ".join(file if file.isprintable() else ascii(file) for file in files[:20])
                shown += f" and {len(files) - 20} more" * (len(files) > 20)
                notes.append(f"Untracked, so left out of {REFS}{name} (see `push-untracked`): {shown}")
                commit = _without(commit, files, f"its untracked files were lost with its machine: {shown[:200]}")
        git("update-ref", OUTGOING + name, commit)
    return notes


def _without(copy: str, files: list[str], loss: str) -> str:
    """The copy of a unit's work, without these files. Its next session is told."""
    subject, _, body = git("log", "-1", "--no-show-signature", "--format=%B", copy).partition("\n\n")
    fields = json.loads(body)
    message = f"{subject}\n\n{json.dumps(fields | {'reason': '; '.join([loss, fields['reason']])[:4000]}, indent=2)}\n"
    with tempfile.TemporaryDirectory() as folder:
        in_index = ["env", f"GIT_INDEX_FILE={folder}/index", "git"]
        call(*in_index, "read-tree", copy)
        call(*in_index, "update-index", "--force-remove", "-z", "--stdin", stdin="\0".join([*files, ""]))
        return call("git", "commit-tree", f"-p{copy}^1", f"-p{copy}^2", call(*in_index, "write-tree"), stdin=message)


def _push(tip: str) -> None:
    head, outgoing = f"refs/heads/{given('branch')}", _refs(OUTGOING)
    git("update-ref", head, tip)
    changes = [f"+{OUTGOING}{name}:{REFS}{name}" for name in outgoing]
    changes += [f":{REFS}{name}" for name in _refs(FETCHED) if name not in outgoing]
    lease = [f"--force-with-lease={head}:{given('replaces')}"] * bool(given("replaces"))
    try:
        call(*_WITH_TOKEN, "push", "--atomic", "--no-verify", *lease, "origin", f"{head}:{head}", *changes)
    except Failure as error:
        bundle = os.path.join(os.path.dirname(os.environ["STOPRULE_HOME"]), "work.bundle")
        git("bundle", "create", bundle, head, *(OUTGOING + name for name in outgoing), "--not", "--remotes")
        output("bundle", bundle)
        output("bundle-name", re.sub(r"\W", "-", given("name")))
        fetch = shlex.join(["git", "fetch", "work.bundle", "refs/heads/*:refs/heads/*", f"+{OUTGOING}*:{REFS}*"])
        how = f"The work is in this job's artifact. To get it, unpack that and run:\n{fetch}"
        raise Failure(f"{error}\n{how}") from None


def _name_in_git() -> str:
    return re.sub(r"[./]", "-", given("name"))


def _refs(prefix: str) -> dict[str, str]:
    """The commits of this run's parked and kept refs, by their names under the prefix."""
    folders = [f"{prefix}{kind}/{_name_in_git()}/" for kind in ("parked", "kept")]
    rows = map(str.split, git("for-each-ref", "--format=%(refname) %(objectname)", *folders).splitlines())
    return {ref.removeprefix(prefix): commit for ref, commit in rows}


def _commit(name: str) -> str:
    return git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}", may_fail=True)


def _contains(commit: str, other: str) -> bool:
    return not git("rev-list", "-1", other, f"^{commit}", "--")


def _files(commit: str) -> set[str]:
    return {*git("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).split("\0")[:-1]}


def given(name: str) -> str:
    return os.environ.get(f"NIGHT_{name.upper().replace('-', '_')}", "").strip()


def is_on(name: str) -> bool:
    return given(name).lower() == "true"


def git(*args: str, may_fail: bool = False) -> str:
    return call("git", *args, may_fail=may_fail)


def call(*argv: str, stdin: str = "", may_fail: bool = False) -> str:
    """What it printed. With `may_fail`, nothing if it failed."""
    done = subprocess.run(argv, input=os.fsencode(stdin), capture_output=True)
    if done.returncode and not may_fail:
        command = " ".join([argv[0], *(word for word in argv[1:] if word not in _WITH_TOKEN)])[:80]
        raise Failure(f"`{command}` failed:\n{(done.stdout + done.stderr).decode(errors='replace').strip()[-2000:]}")
    return "" if done.returncode else os.fsdecode(done.stdout).rstrip("\n")


def section(title: str, lines: list[str]) -> str:
    """Each entry is one line that starts with words of ours, so nobody's text can pass for a section."""
    text = "\n".join(" ".join(line.split())[:2000] for line in lines if line)
    return f"### {title}\n\n{fenced(text)}" if text else ""


def fenced(text: str, most: int = _SECTION) -> str:
    """Anyone's text as a code block that it cannot close, so that it makes no link, image or mention."""
    data = re.sub("`{9,}", "`" * 8, text).encode(errors="replace")
    text = data[:most].decode(errors="ignore")
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n\n" + "This is cut short.\n\n" * (len(data) > most)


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
    except Failure as failure:
        summarize(fenced(str(failure)))
        print(failure)
        sys.exit(1)
    finally:
        print(f"::{token}::")
