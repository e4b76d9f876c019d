"""Puts a repository's recent commits through the comparison of docs/done.md, as if each were a unit that lands.

    python tools/replay.py REPOSITORY --check 'PYTHONPATH=src python -m pytest -q' [--commits 60] [--to REF]

The check runs in a temporary clone, with this shell's environment, so install what it needs first.
"""

import argparse
import collections
import functools
import subprocess
import tempfile

from stoprule.core import passing_tests
from stoprule.messages.changed_checks import what
from stoprule.service.changed_checks import compare
from stoprule.system import git, git_write, process


def replay(root, command, commits, verbose):
    @functools.cache
    def check(tree):
        git_write.run(root, "read-tree", "--reset", "-u", tree)
        git_write.run(root, "clean", "-ffdx")
        counter = passing_tests.Counter()
        ended = process.run(["sh", "-c", command], root, 600, echo=counter.feed)
        state = "not_measured" if ended.code is None else "red" if ended.code else "green"
        return {"state": state, "output": ended.output, "passed": counter.total}

    totals = collections.Counter()
    for commit in commits:
        before, after = git.output(root, "rev-parse", f"{commit}^^{{tree}}", f"{commit}^{{tree}}").split()
        was, now, found = check(before), check(after), None
        runs = check.cache_info().misses
        if now["state"] == "green":
            counts = {"test": passing_tests.to_pass(was)}, {"test": now["passed"]}
            found = compare(root, before, after, {"test": command}, "", [], *counts, lambda tree, _: check(tree))
        verdict = "not green" if now["state"] != "green" else found.kind if found else "no flag"
        totals.update({verdict: 1, "extra check runs": check.cache_info().misses - runs})
        print(git.output(root, "log", "-1", "--format=%h %s", commit).strip(), f"[{verdict}]", flush=True)
        if found:
            print(f"    {what(found)}")
        if verbose and verdict != "no flag":
            print((found.output if found else now["output"])[-1000:])
    print(f"{len(commits)} commits:", ", ".join(f"{number} {name}" for name, number in sorted(totals.items())))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("--check", required=True)
    parser.add_argument("--commits", type=int, default=60, help="how many, along first parents")
    parser.add_argument("--to", default="HEAD", help="the last of them")
    parser.add_argument("--verbose", action="store_true", help="show the end of each check that fails")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", options.repository, root], check=True)
        listing = ["rev-list", "--first-parent", "--min-parents=1", "--reverse", f"-{options.commits}", options.to]
        replay(root, options.check, git.output(root, *listing).split(), options.verbose)


if __name__ == "__main__":
    main()
