import json
import re

import pytest

from stoprule import __version__
from stoprule.cli.main import VERBS

BLOCKED = "BLOCKED: the stage login returns 401."


@pytest.mark.parametrize(
    "flags",
    [
        *(["--max-minutes", value] for value in ("0", "-1", "abc", "inf", "nan", "1,5", "")),
        ["--max-minuts", "5"],
        ["--max-starts", "0"],
        ["--check", " "],
    ],
)
def test_a_bad_flag_is_refused_in_one_line_and_changes_nothing(bare, flags):
    refused = bare.stoprule("run", "start", "login", *flags)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
    assert flags[0] in refused.stderr
    assert bare.json("status")["runs"] == []


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (["run", "start", "a b; rm"], 2),
        (["run", "done"], 1),
        (["run", "resume", "nope"], 1),
        (["blocked", "raise", "stage", "Help"], 2),
        (["blocked", "resolve", "B9", "Done"], 1),
        (["blocked", "answer", "what", "Yes"], 2),
        (["fires", "false", "F1"], 1),
        (["classify", "missing.txt"], 2),
        (["notify"], 1),
        (["nope"], 2),
    ],
)
def test_a_refusal_is_one_line(bare, args, code):
    refused = bare.stoprule(*args)
    assert (refused.returncode, len(refused.stderr.splitlines()), refused.stdout) == (code, 1, "")


def test_status_has_the_promised_fields_newest_first(world, a, b):
    a.stoprule("run", "start", "old")
    a.stoprule("run", "cancel")
    b.stoprule("run", "start", "login", "--goal", "Ship \x1b[31mit")
    b.report("h1", BLOCKED)
    world.stoprule("blocked", "raise", "money", "Buy it?")
    status = world.json("status")
    run = {"name": "login", "goal": "Ship it", "state": "active", "phase": "build", "owner": b.key, "stalls": 0}
    assert status["runs"][0].items() >= (run | {"cause": None, "reason": None}).items()
    assert status["runs"][1]["state"] == "cancelled"
    blocker = {"id": "B1", "kind": "stage", "state": "open", "owner": None, "reports": 1}
    assert status["blockers"][0].items() >= blocker.items()
    assert status["holds"][0].items() >= {"id": "H1", "category": "money", "question": "Buy it?"}.items()
    assert world.json("status", cwd=world.home) == {"runs": [], "blockers": [], "holds": []}
    assert len(world.json("status", "--all", cwd=world.home)["runs"]) == 2


@pytest.mark.parametrize(
    ("args", "code", "text"),
    [
        (["--", "echo", "a  b"], 0, "a  b\n"),
        (["--", "echo a && exit 3"], 1, "exited with 3"),
        (["--timeout", "0.1s", "--", "sleep", "600"], 1, "timed out"),
        (["--", "sh", "-c", "sleep 600 & echo left"], 0, "left"),
    ],
)
def test_run_wait_always_ends(bare, args, code, text):
    done = bare.stoprule("run", "wait", *args)
    assert (done.returncode, text in done.stdout + done.stderr) == (code, True)


def test_classify_reads_a_file_or_lines_and_scores_labels(bare):
    (bare.project / "report.md").write_bytes(BLOCKED.encode("utf-8-sig") + b"\r\n")
    found = bare.json("classify", "report.md")
    assert (found["verdict"], found["kind"]) == ("self_fixable", "stage")
    lines = [json.dumps({"text": text, "label": "self_fixable"}) for text in (BLOCKED, "All done.")]
    done = bare.stoprule("classify", "--jsonl", stdin="\n\n".join(lines))
    none = {"verdict": "none", "kind": None, "rule": None, "evidence": None, "declared": False, "blockers": []}
    assert [json.loads(line) for line in done.stdout.splitlines()] == [found, none]
    assert "found: 1 of 2 (50.0%)" in done.stderr
    assert "line 2" in bare.stoprule("classify", "--jsonl", stdin=lines[0] + "\n{").stderr


def test_a_user_corrects_the_detector_and_replays_the_cases(world, a):
    a.report("h1", "BLOCKED: see the ticket.")
    world.stoprule("fires", "false", "F1")
    world.stoprule("fires", "miss", stdin="The flux gateway is sulking.")
    (rule,) = world.json("fires")["rules"]
    assert (rule["fires"], rule["false_rate"]) == (1, 1)
    assert "Cases right: 0 of 2" in world.stoprule("fires", "replay").stdout
    own = '[[detector.rules]]\nname = "sulk"\npattern = "gateway is sulking"\nkind = "local"'
    world.configure(f'[detector]\noff = ["{rule["rule"]}"]\n{own}')
    replayed = world.stoprule("fires", "replay")
    assert (replayed.returncode, "Cases right: 2 of 2" in replayed.stdout) == (0, True)
    assert "(local)" in a.report("h2", "The flux gateway is sulking.").context


def test_the_demo_shows_each_verdict_and_leaves_the_home_alone(bare):
    before = sorted(bare.home.rglob("*"))
    verdicts = re.findall(r"^  (let go|sent back|\w+)", said := bare.stoprule("demo").stdout, re.M)
    assert ", ".join(verdicts) == (
        "started, landed, sent back, landed, parked, morning, "
        "reminded, held, owned, resolved, held, let go, escalated, woken, held, held, escalated"
    )
    assert "Your branch has 2 of 3 units" in said
    assert sorted(bare.home.rglob("*")) == before


def test_version_and_completion(bare):
    assert bare.stoprule("--version").stdout == f"stoprule {__version__}\n"
    script = 'eval "$(stoprule completion bash)"; COMP_WORDS=(stoprule run pau); COMP_CWORD=2; '
    assert bare.run(["bash", "-c", script + '_stoprule_completion stoprule; echo "$COMPREPLY"']).stdout == "pause\n"


@pytest.mark.parametrize(
    "script",
    [
        "mkdir gone && cd gone && rmdir ../gone && stoprule status",
        "stoprule run resume \"$(printf 'a\\377')\"",
        "stoprule run start a --max-starts " + "9" * 400,
        "head -c 3000000 /dev/zero | stoprule fires miss",
    ],
    ids=["deleted folder", "not UTF-8", "huge number", "stream over the limit"],
)
def test_odd_input_is_refused_in_one_line(bare, script):
    refused = bare.run(["sh", "-c", script])
    assert (bool(refused.returncode), len(refused.stderr.splitlines())) == (True, 1)


@pytest.mark.parametrize("verb", ["scan", "retro"])
def test_a_page_never_overwrites_an_input(bare, verb):
    (history := bare.project / "a.jsonl").write_text("[]")
    assert bare.stoprule(verb, "--html", "a.jsonl", "a.jsonl").returncode == 2
    assert history.read_text() == "[]"


def test_what_would_be_misread_is_refused(bare):
    assert "such as 90s" in bare.stoprule("log", "--since", "7").stderr
    assert "absolute path" in bare.stoprule("status", STOPRULE_HOME="~/state").stderr
    assert "your own settings" in bare.stoprule("install", "--project", cwd=bare.home).stderr


def test_status_points_out_a_broken_config(bare):
    bare.configure("mode = 3")
    assert "Nothing is held here" in bare.stoprule("status").stderr


def test_lint_follows_links_and_goes_on_past_a_file_that_it_cannot_read(bare):
    (skill := bare.home / "dotfiles/listener").mkdir(parents=True)
    (skill / "SKILL.md").write_text("If the listener is down, say so and stop.")
    (skill / "loop").symlink_to(skill)
    (bare.project / "linked").symlink_to(skill)
    (bare.project / "AGENTS.md").write_bytes("café".encode("latin-1"))
    done = bare.stoprule("lint")
    assert (done.returncode, done.stdout.count("linked/SKILL.md:1:")) == (2, 1)
    assert "AGENTS.md is not UTF-8" in done.stderr


def test_uninstall_frees_the_hosts_that_it_can(world):
    (world.home / ".gemini").mkdir()
    (world.home / ".gemini/settings.json").write_text('{"a": 1,}')
    assert "Gemini CLI was left as it is" in world.stoprule("uninstall").stderr
    assert world.commands("Stop") == []


def test_help_has_every_verb_once_and_the_everyday_ones_first(bare):
    listed = re.findall(r"^  ([a-z]+)  ", bare.stoprule("--help").stdout, re.M)
    assert sorted(listed) == sorted(VERBS) and listed[:2] == ["headless", "status"]
    flags = re.findall(r"^  (--[a-z-]+)", bare.stoprule("headless", "--help").stdout, re.M)
    assert flags[:3] == ["--plan", "--goal", "--check"] and {"--parent", "--json"} < {*flags}
