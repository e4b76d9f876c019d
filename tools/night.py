"""The real runner with a shell script as its agent, and a made-up night of 30 units for it to work through."""

from __future__ import annotations

import json
import random
import shlex
import sqlite3
import subprocess
import sys

from stoprule.testing.stage import Stage

# It speaks Claude Code's output. A unit's nth session runs its nth script, or else its last.
HOST = r"""#!/bin/sh
scripts=$HOME/units/$(printf %s "$STOPRULE_UNIT" | od -An -tx1 | tr -d ' \n' | cut -c-200)-
[ -e "${scripts}1" ] || scripts=$HOME/units/any-
echo >>"${scripts}count"
n=$(($(wc -l <"${scripts}count")))
says() { printf '%s\n' "{\"type\":\"assistant\",\"message\":{\"content\":[$1]}}"; }
commit() { git add -A; git commit -qm "${STOPRULE_UNIT:-Work}"; }
land() { commit; stoprule run done "$@" >&2; }
until_told() { until [ -e "$HOME/$1" ] || [ ! -d "$HOME" ]; do sleep 0.05; done; }
echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$STOPRULE_SESSION_ID\"}"
if [ -e "$scripts$n" ]; then . "$scripts$n"; else . "${scripts}last"; fi
printf '{"type":"result","subtype":"success","result":%s,"total_cost_usd":%s}\n' "${words:-\"Done.\"}" "${cost:-0.5}"
"""


class ScriptedNight:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        for folder in ("bin", "units"):
            (stage.home / folder).mkdir()
        (host := stage.home / "bin/claude").write_text(HOST)
        host.chmod(0o755)
        stage.env["PATH"] = f"{host.parent}:{stage.env['PATH']}"
        self.unit(None, 'echo "$STOPRULE_UNIT" >"unit-$(printf %s "$STOPRULE_UNIT" | cksum | cut -d" " -f1)"; land')

    def unit(self, title: str | None, *scripts: str) -> None:
        """With None, these are for every other unit."""
        key = "any" if title is None else title.encode().hex()[:200]
        for name, script in [*enumerate(scripts, 1), ("last", scripts[-1])]:
            (self.stage.home / f"units/{key}-{name}").write_text(f"{script}\n")

    def commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (path := self.stage.project / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.stage.git("add", "--", *files)
        self.stage.git("commit", "-qm", "Prepare the night")

    def start(self, *flags: str, name: str = "night") -> subprocess.Popen[str]:
        argv = [sys.executable, "-P", "-m", "stoprule", "headless", name, "--host", "claude", *flags]
        with open(self.stage.home / "runner.log", "a") as log:
            return subprocess.Popen(argv, cwd=self.stage.project, env=self.stage.env, stdout=log, stderr=log, text=True)


def says(words: str) -> str:
    return f"says {shlex.quote(json.dumps({'type': 'text', 'text': words}))}; words={shlex.quote(json.dumps(words))}"


def writes(path: str, text: str) -> str:
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} >{path}"


PLAN = {
    "Cart": "Store prices in cents|Add a Cart model|Merge carts at login|Expire carts after 30 days|Cache cart totals|"
    "Show the cart in the header",
    "Tax and shipping": "Look up tax by postcode|Round tax per line|Add shipping zones|Quote rates from the carrier|"
    "Free shipping over $50|Validate addresses|Estimate delivery dates|Add gift wrapping",
    "Payment": "Add the payment form|Take card payments|Retry failed webhooks|Make charges idempotent|"
    "Refund part of an order|Add discount codes|Save cards for later|Email a receipt|Rate-limit the checkout",
    "Orders": "Add the order history page|Export orders as CSV|Cancel an unshipped order|Reserve stock at checkout|"
    "Track parcels|Add an audit log|Document the checkout API",
}
AFTER = {2: 1, 3: 2, 4: 2, 5: 2, 6: 5, 7: 1, 8: 7, 10: 9, 11: 10, 13: 10, 15: 6, 16: 15, 17: 16, 18: 16, 19: 18}
AFTER |= {21: 16, 22: 18, 25: 24, 26: 19, 28: 13, 30: 26}
TAX = '''"""Sales tax."""

from decimal import ROUND_HALF_EVEN, Decimal

RATE = Decimal("0.0825")


def tax(lines: list[int]) -> int:
    """In cents."""
    return int((sum(lines) * RATE).quantize(1, ROUND_HALF_EVEN))
'''
TAX_TEST = """from shop.tax import tax


def test_tax_of_three_lines():
    assert tax([199, 199, 199]) == 49
"""
CHECK = """import glob, runpy, sys
sys.excepthook = lambda kind, error, _: print(f"FAILED tests/test_stock.py: {error}")
modules = map(runpy.run_path, glob.glob("tests/test_*.py"))
tests = [test for module in modules for name, test in module.items() if name.startswith("test_")]
for test in tests:
    test()
print(f"{len(tests)} passed in 0.4s")
"""


def play(stage: Stage) -> None:
    night, dice = ScriptedNight(stage), random.Random(4)
    plan, titles = "# Checkout\n", []
    for part in PLAN.values():
        for title in part.split("|"):
            titles.append(title)
            after = AFTER.get(len(titles))
            plan += f"- [ ] {title}\n" + f"  after: {after}\n" * bool(after)
    files = {"PLAN.md": plan, "shop/tax.py": TAX, "tests/test_tax.py": TAX_TEST, "check.py": CHECK}
    night.commit(files | {".gitignore": "__pycache__\n", "stoprule.toml": '[checks]\ntests = "python check.py"\n'})
    work = {title: _work(title, dice) for title in titles}
    for title, script in work.items():
        night.unit(title, f"{script}; {says(f'{title}: done, with tests. Nothing needs a second look.')}; land")
    _mishaps(night, work)
    flags = ["--plan", "PLAN.md", "--keep-going", "--jobs", "4", "--max-dollars", "80", "--allow-edits"]
    night.start(*flags, name="checkout").wait()


def _work(title: str, dice: random.Random) -> str:
    name = "_".join(word for word in title.lower().split() if word.isalpha() and word not in ("a", "an", "the"))
    steps = range(dice.randint(2, 9))
    code = "".join(f'\n\ndef step_{n}(cents: int) -> int:\n    """{title}."""\n    return cents + {n}\n' for n in steps)
    tests = "".join(f"\n\ndef test_step_{n}():\n    assert {name}.step_{n}(100) == {100 + n}\n" for n in steps)
    files = (
        writes(f"shop/{name}.py", code.lstrip()),
        writes(f"tests/test_{name}.py", f"from shop import {name}\n{tests}"),
    )
    return f"sleep {dice.uniform(2, 9):.1f}; cost={dice.uniform(0.4, 2.2):.2f}; {'; '.join(files)}"


def _mishaps(night: ScriptedNight, work: dict[str, str]) -> None:
    per_line = TAX.replace('"""In cents."""', '"""In cents. Each line is rounded by itself, as on the invoice."""')
    per_line = per_line.replace("int((sum(lines) * RATE)", "sum(int((line * RATE)").replace(
        "N))\n", "N)) for line in lines)\n"
    )
    files = writes("shop/tax.py", per_line), writes("tests/test_tax.py", TAX_TEST.replace("49", "48"))
    night.unit(
        "Round tax per line",
        f"sleep 5; cost=1.12; {'; '.join(files)}; "
        + says("Tax is now rounded on each line. Orders made before today may differ by a cent if they are refunded.")
        + "; land --changed-tests 'Three lines of $1.99 now give 48 cents, not 49.'",
    )
    ask = "stoprule blocked raise product_decision 'Should a partial refund include its share of the shipping fee?'"
    title = "Refund part of an order"
    night.unit(title, f"{work[title]}; {ask} --option 'Yes, pro rata' --option 'No, goods only' >&2")
    red = writes("tests/test_stock.py", "def test_stock():\n    assert 3 - 4 >= 0, 'stock went below zero'\n")
    for title in ("Merge carts at login", "Retry failed webhooks"):
        mended = says("A test that I had broken is green again. Check how duplicates are dropped.")
        night.unit(title, f"{work[title]}; {red}; land", f"sleep 3; git rm -q tests/test_stock.py; {mended}; land")
    title = "Reserve stock at checkout"
    stuck = says("Two checkouts can still take the last item. It needs a row lock, which SQLite does not have.")
    night.unit(title, f"{work[title]}; {red}; land", f"sleep 2; date +%N >>shop/stock.txt; {stuck}; land")


def stretch(stage: Stage, start: float, hours: float) -> None:
    """Move every time in the store, so that the run began at `start` and took this long."""
    with sqlite3.connect(stage.home / ".local/state/stoprule/stoprule.db") as db:
        first, last = db.execute("SELECT min(at), max(at) FROM events").fetchone()
        factor = hours * 3600 / (last - first)
        db.execute("UPDATE events SET at = ? + (at - ?) * ?", (start, first, factor))

        def moved(fields: dict) -> dict:
            times = {"started": start + (fields["started"] - first) * factor} if "started" in fields else {}
            return fields | times | {name: fields[name] * factor for name in ("seconds", "minutes") if name in fields}

        for table in ("runs", "holds", "budgets"):
            for key, doc in db.execute(f"SELECT id, doc FROM {table}").fetchall():
                db.execute(
                    f"UPDATE {table} SET doc = ? WHERE id = ?", (json.dumps(json.loads(doc, object_hook=moved)), key)
                )
