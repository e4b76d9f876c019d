"""A whole night with the real Claude Code: ten units, five of which go wrong, beside a user who goes on working."""

import json
import random
import shutil

import pytest

from stoprule.testing.script import http_error, say, shell

# What the agent does in each session. It goes by the files alone, since a session may be killed and repeated.
AGENT = r"""#!/bin/sh
claim() { git add -A; git commit -qm "Do $STOPRULE_UNIT"; stoprule run done; }
tick() { sed -i "s/\[ ] $1/[x] $1/" PLAN.md; git add -A; git commit -qm "Tick for $STOPRULE_UNIT"; }
echo "$STOPRULE_UNIT" >"$STOPRULE_UNIT"
if rm "$HOME/kill-in-$STOPRULE_UNIT" 2>/dev/null; then kill -KILL "$(cat ~/runner)"; exec tail -f /dev/null; fi
case $STOPRULE_UNIT in
U02)
    [ -e ~/answered ] && { claim; exit; }
    printf '\0half\r\n' >half.bin
    stoprule blocked raise money 'Buy the large plan?' ;;
U03) if git cat-file -e HEAD:broken; then git rm -q broken; claim; else touch broken; tick U03; fi ;;
U05) date +%N >broken; tick U05 ;;
U06) tick U ;;
*) claim ;;
esac
"""
# Starts the runner again whenever it is killed. Switches branch, answers when it waits, and ends a later wait.
PERSON = """
import pathlib, subprocess, sys
def sh(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout
code, kills = -9, -1
while code == -9:
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as runner:
        pathlib.Path("../runner").write_text(str(runner.pid))
        for line in runner.stdout:
            print(line, end="", flush=True)
            if "U03" in line:
                sh("git switch -c mine")
            if "Waiting up to" in line and pathlib.Path("../answered").exists():
                runner.terminate()
            elif "Waiting up to" in line:
                sh("git show main:PLAN.md >~/at-night; touch ~/answered; stoprule blocked answer H1 'The small one'")
    code, kills = runner.returncode, kills + 1
print("kills:", kills)
sys.exit(code)
"""
# Kills the runner just before or just after some of its git calls, counted over the whole night.
MORTAL_GIT = """#!/bin/sh
if [ "$PPID" = "$(cat ~/runner 2>/dev/null)" ]; then
    echo >>~/git-calls
    call=$(wc -l <~/git-calls)
    case " {before} " in *" $call "*) kill -KILL $PPID; exit 1 ;; esac
    case " {after} " in *" $call "*) {git} "$@"; kill -KILL $PPID; exit 1 ;; esac
fi
exec {git} "$@"
"""
USERS_FILES = "git status --porcelain --ignored; git diff; git diff --cached; sha256sum *; stat -c '%n %a' *"
UNITS = [f"U{number:02}" for number in range(1, 11)]


@pytest.mark.parametrize("seed", [None, 3], ids=["in one go", "killed at random"])
def test_nine_units_land_the_tenth_is_named_and_the_users_files_are_untouched(installed, seed):
    box = installed("claude")
    box.write(box.home / ".config/stoprule/config.toml", "backoff_seconds = 0.01\n")
    box.write(box.bin / "agent", AGENT).chmod(0o755)
    box.write("PLAN.md", "".join(f"- [ ] {title}\n" for title in UNITS))
    box.sh("git add . && git commit -qm Plan")
    box.sh(r"echo staged >>README.md; git add .; printf 'edited\r\n' >>README.md; printf '\0' >mine; chmod 600 mine")
    before = box.sh(USERS_FILES).stdout
    session = [shell("agent"), say("That is all.")] * 4
    units = {f"PLAN.md: {title}": [session] for title in UNITS}
    units["PLAN.md: U08"].insert(0, [shell("ls"), http_error(429), *session])
    if seed:
        chance = random.Random(seed)
        for title in chance.sample(UNITS, 2):
            (box.home / f"kill-in-{title}").touch()
        calls = [str(chance.randrange(low, low + 90)) for low in range(1, 720, 90)]
        places = {"before": " ".join(calls[::2]), "after": " ".join(calls[1::2])}
        box.write(box.bin / "git", MORTAL_GIT.format(**places, git=shutil.which("git"))).chmod(0o755)
    flags = "--check", "test ! -e broken", "--keep-going", "--wait-for-answers", "1h", "--allow", "agent"
    argv = ["python", "-c", PERSON, "stoprule", "headless", "login", "--plan", "PLAN.md", *flags]
    result = box.execute(argv, units=units, timeout=900, linger=10)

    assert (result.returncode, result.leftovers) == (1, []), result.stdout
    kills = int(result.stdout.rpartition("kills: ")[2])
    assert kills >= 6 if seed else not kills  # of ten; calls from two threads can skip a number
    assert box.sh(USERS_FILES).stdout == before and box.sh("git branch --show-current").stdout == "mine\n"
    assert (box.home / "at-night").read_text().count("[x]") == 8
    assert "The small one" in result.requests("PLAN.md: U02")[-1].told

    landed = [title for title in UNITS if title != "U05"]
    assert box.sh("git ls-tree --name-only main").stdout.split() == ["PLAN.md", "README.md", *landed, "half.bin"]
    assert box.sh("git show main:half.bin").stdout == "\0half\r\n"
    for ticks, commit in enumerate(box.sh("git rev-list --reverse mine..main").stdout.split(), 1):
        plan, files = box.sh(f"git show {commit}:PLAN.md; echo =; git ls-tree --name-only {commit}").stdout.split("=")
        assert plan.count("[x]") == files.count("U") == ticks and "broken" not in files

    summary = result.stdout.rpartition("\nNeeds you\n")[2]
    assert "9 of 10 units" in summary and "U05" in summary
    (parked,) = json.loads(box.sh("stoprule status login --json", check=False).stdout)["runs"][0]["parked"]
    assert parked["title"] == "U05" and box.sh(f"ls {parked['worktree']}/broken")
    log = json.loads(box.sh("stoprule log --json").stdout)
    assert seed or [event["rule"] for event in log if event["kind"] == "paused"].count("usage_limit") == 1
    assert not (box.state / "faults.log").exists()
