"""Random plans, with conflicts, pairs that are red together, questions and kills. The seed makes the plan."""

import random

import pytest

CHECK = 'test -s app.py && test -z "$(cat *.pair 2>/dev/null | sort | uniq -d)"'
# It may be killed at any line, so each session does all that is left to do.
AGENT = """
for needed in $(cat $HOME/needs/$unit); do test -e $needed.txt || echo $unit >>$HOME/early; done
test -e $HOME/asks/$unit && case $2 in *"Go ahead"*) ;; *) stoprule blocked raise money "May $unit?" >&2; unit=;; esac
if test -n "$unit"; then
    test -e $HOME/shares/$unit && lines=$({ grep -v '^[<=>]' shared; echo $unit; } | sort -u) && echo "$lines" >shared
    case $2 in *"fails the check"*) rm -f $unit.pair $HOME/pairs/$unit;; *) cp $HOME/pairs/$unit $unit.pair;; esac
    land
fi
"""


@pytest.mark.parametrize("seed", range(3))
def test_no_unit_starts_early_the_branch_is_never_red_and_ticks_equal_landed_units(shop, seed):
    chance, names = random.Random(seed), [f"U{number}" for number in range(1, 9)]
    needs = {name: chance.sample(names[:at], min(at, chance.randrange(3))) for at, name in enumerate(names)}
    marks = {
        "needs": {name: " ".join(needed) for name, needed in needs.items()},
        "asks": dict.fromkeys(chance.sample(names, 2), ""),
        "shares": dict.fromkeys(chance.sample(names, 3), ""),
        "pairs": {name: f"pair {at // 2}\n" for at, name in enumerate(chance.sample(names, 4))},
    }
    for folder, files in marks.items():
        (shop.home / folder).mkdir()
        for name, text in files.items():
            (shop.home / folder / name).write_text(text)
    lines = [f"- [ ] {name}" + "".join(f" (after: {each[1:]})" for each in needs[name]) + "\n" for name in names]
    shop.plan("".join(lines), check=CHECK, shared="")
    (shop.home / "turns").write_text(AGENT)
    flags = ("--jobs", "3", "--keep-going", "--max-unit-sessions", "20", "--max-dollars", "500")

    for _ in range(4):
        steps = len(shop.world.json("log")) + chance.randrange(5, 30)
        runner = shop.start(*flags)
        shop.until(lambda: runner.poll() is not None or len(shop.world.json("log")) >= steps)  # noqa: B023
        runner.kill()
        runner.wait()
    for _ in range(3):
        for question in (run := shop.run(*flags))["holds"]:
            shop.world.stoprule("blocked", "answer", question["id"], "Go ahead")

    assert (run["state"], shop.ticked(), shop.lines("early")) == ("done", names, [])
    assert shop.git("show", "main:shared").split() == sorted(marks["shares"])
    commits = shop.git("rev-list", "main").split()[:-2]
    assert len(commits) == len(names)
    for commit in {*commits, *shop.git("log", "-g", "--format=%H", "stoprule-run/night").split()}:
        files = shop.files(commit)
        assert shop.ticked(commit) == [name for name in names if f"{name}.txt" in files]
        pairs = [shop.git("show", f"{commit}:{name}") for name in files if name.endswith(".pair")]
        assert len(pairs) == len(set(pairs))
