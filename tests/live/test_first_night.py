"""The commands of docs/first-night.md and the README, as written: an installed wheel, the real Claude Code."""

import re
import sys
from pathlib import Path

import pytest

from stoprule.testing.script import say, shell
from tests.live.test_package import ROOT, install

pytestmark = pytest.mark.package

PAGE = (ROOT / "docs/first-night.md").read_text("utf-8")
TEST = """\
import unittest
from {0} import *

class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual({1})
"""
VARYING = r"\d\d:\d\d:\d\d|\b[0-9a-f]{7,}\b|\$\d+\.\d\d|\b(\d+m )?\d+s\b|\b\d+m\b|\d+%"


def work(subject, module, code, equal, last_words):
    return [
        shell(f"echo '{code}' > {module}.py"),
        shell(f"echo '{TEST.format(module, equal).rstrip()}' > test_{module}.py"),
        shell("make test"),
        shell(f"git add . && git commit -m '{subject}'"),
        shell("stoprule run done"),
        say(last_words),
    ]


DISCOUNT = work("Add discount codes", "discount", "CODES = dict(TEN=10)", "CODES, dict(TEN=10)", "TEN takes 10% off.")
SHIPPING = work("Charge for shipping", "shipping", "FREE_FROM = 50", "FREE_FROM, 50", "Shipping is free from 50.")
RECEIPT = work("Print a receipt", "receipt", "WIDTH = 40", "WIDTH, 40", "Receipts are 40 columns wide.")
ASK = "stoprule blocked raise product_decision 'Is shipping ever free?' --option 'From 50' --option Never"


@pytest.fixture
def shop(claude_box):
    box = claude_box
    box.env["PATH"] = box.env["PATH"].replace(str(Path(sys.executable).parent), str(install("wheel", box.root / "v")))
    box.write("Makefile", "test:\n\tpython3 -m unittest\n")
    box.write(".gitignore", "__pycache__/\n")
    box.write("cart.py", "total = sum\n")
    box.write("test_cart.py", TEST.format("cart", "total([2, 3]), 5"))
    box.sh("git add . && git commit -qm 'Add the cart'")
    box.write("PLAN.md", re.search(r"```markdown\n(.*?)```", PAGE, re.S)[1])
    return box


def typed():
    """A script of the page's commands, and the lines that it shows of each one's output.

    A runner that waits for answers has a terminal of its own. A block without a command is the rest of its output.
    """
    script, shown, runner = ["set -e"], [], None
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.S):
        rest, *commands = re.split(r"^\$ ", block, flags=re.M)
        if rest:
            script.append("wait $!")
            runner += rest.splitlines()
        for each in commands:
            command, *lines = each.splitlines()
            output = f"../output-{len(shown):02}"
            script.append(f"{{ {command}; }} >{output} 2>&1")
            if "--wait-for-answers" in command:
                script[-1] += f" & until grep -qs ' Waiting ' {output}; do kill -0 $!; sleep 0.1; done"
                runner = lines
            shown.append(lines)
    return "\n".join(script), shown


def steady(line):
    return re.sub(VARYING, "#", line).split()


def test_the_first_night_goes_as_its_page_shows(shop):
    script, shown = typed()
    units = {"Unit 1 of": [DISCOUNT], "Unit 2 of": [[shell(ASK), say("I asked.")], SHIPPING], "Unit 3 of": [RECEIPT]}
    result = shop.execute(["sh", "-c", script], units=units, timeout=600)
    outputs = [file.read_text().replace(str(shop.home), "/home/dev") for file in sorted(shop.home.glob("output-*"))]
    assert (result.returncode, result.leftovers) == (0, []), outputs

    for lines, output in zip(shown, outputs, strict=True):
        printed = map(steady, output.splitlines())  # an iterator, so the lines must come in order
        assert [line for line in lines if steady(line) not in printed] == [], output
    assert result.saw('"From 50"', "Unit 2 of")
    assert shop.sh("make test; git status --short; git branch; grep -c '\\[x]' PLAN.md").stdout.endswith("* main\n3\n")


def test_the_readmes_overnight_command_lands_a_plan_on_your_branch(shop):
    (command,) = re.findall(r"^stoprule headless .*", (ROOT / "README.md").read_text("utf-8"), re.M)
    shop.sh("git add PLAN.md && git commit -qm Plan")
    units = {"Unit 1 of": [DISCOUNT], "Unit 2 of": [SHIPPING], "Unit 3 of": [RECEIPT]}
    result = shop.execute(["sh", "-c", command], units=units, timeout=600)
    assert result.returncode == 0, result
    assert "Ran 4 tests" in shop.sh("make test").stderr
