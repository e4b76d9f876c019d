"""What a runner must say, and what it must not."""

import json
import os
import shutil
import sys

import pytest

from stoprule.store.db import Store

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("has_plan", [False, True])
def test_a_runner_whose_state_disk_stays_full_tells_the_person_without_the_store(night, has_plan):
    world = night.world
    world.state.mkdir(parents=True)
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && "$@"'
    on_a_small_disk = ["unshare", "-rmpf", "--mount-proc", "sh", "-c", mount, str(world.state)]
    if not shutil.which("unshare") or world.run([*on_a_small_disk, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)("no mount namespaces")
    world.configure('[notify]\ncommand = "cat >>$HOME/told"', user=True)
    night.turns(f"land; cat /dev/zero >{world.state}/filler")
    flags = night.plan() if has_plan else ("--goal", "Log in")
    done = world.run([*on_a_small_disk, "stoprule", "headless", "login", *flags])
    told = (world.home / "told").read_text()
    assert told.count("See whether the disk is full") == 1 and "stoprule headless login" in told
    assert done.returncode == 1 and "disk is full" in done.stderr and "Traceback" not in done.stdout + done.stderr


@pytest.mark.parametrize(("source", "lines"), [("ANTHROPIC_API_KEY", 1), ("none", 0)])
def test_one_line_says_that_an_api_key_is_billed(night, source, lines):
    night.host.write_text(night.host.read_text().replace(r"\"init\",", rf"\"init\",\"apiKeySource\":\"{source}\","))
    night.turns("true")
    night.run()
    assert (len(night.calls), night.last.stderr.count("billed to that key")) == (2, lines)


def test_a_token_in_a_title_and_escapes_in_a_files_name_are_shown_nowhere(night):
    world, odd = night.world, "odd\x1b[2J\x1b]0;title\x07"
    plan = night.plan("".join(f"- [ ] {name} with {TOKEN}\n" for name in ("Left", "Bare", "Stuck", "Next")))
    (world.project / f"users-{odd}").touch()
    claim = "stoprule run done >>$HOME/claims"
    night.by_unit(Left=[f"commit; touch '{odd}'; {claim}", claim], Bare=[claim], otherwise=f"touch '{odd}'; {claim}")
    commands = [("headless", "login", *plan, "--dry-run"), ("headless", "login", *plan), ("run", "done")]
    commands += [(verb, *flags) for verb in ("status", "log", "retro", "review") for flags in ((), ("--json",))]
    shown = {args: (done := world.stoprule(*args)).stdout + done.stderr for args in commands}
    shown["JSON"] = json.dumps(night.run("--host", "claude"))
    shown["notes"] = "".join(note.title + note.body for note in Store().notes.all())
    shown["commits"] = world.git("log")
    assert [where for where, text in shown.items() if "ghp_" in text or "\x1b" in text or "\x07" in text] == []
    for where in (commands[1], ("status",), ("log",), ("status", "--json"), "JSON", "notes"):
        assert "Stuck with [redacted]" in shown[where] and "odd" in shown[where], where


def test_a_units_held_stop_loads_no_more_than_any_held_stop(night, world, a):
    import stoprule

    launch = f"import sys; sys.path.append({stoprule.__path__[0][:-9]!r}); from stoprule.hook.main import main; main()"
    payload = r"{\"hook_event_name\": \"Stop\", \"session_id\": \"$id\", \"cwd\": \"$PWD\"}"
    stop = f'echo "{payload}" | {sys.executable} -IS -X importtime -c "{launch}" >>$HOME/answers 2>$HOME/$name'
    twice = f"commit; {stop}; commit; {stop}"  # the first caches the config
    night.turns(f"name=unit; {twice}; land")
    night.run(*night.plan("- [ ] Form\n"))
    a.stoprule("run", "start", "other")
    world.run(["sh", "-c", f"commit() {{ date >>work.txt; git commit -qam Work; }}; id={a.key}; name=plain; {twice}"])
    unit, plain = (
        {line.split("|")[-1].strip() for line in (world.home / name).read_text().splitlines()}
        for name in ("unit", "plain")
    )
    assert (world.home / "answers").read_text().count('"block"') == 4 and unit - plain == set()
