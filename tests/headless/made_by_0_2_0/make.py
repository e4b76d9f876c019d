"""Has release 0.2.0 make the files beside this one: `python make.py PATH/TO/ITS/bin/stoprule`.

Each case is a dump of its store and a bundle of its repository. The bundle's refs `fixture/disk` and `fixture/index`
have the checkout's files and index. `pushed` is the remote to which the case `parked` was pushed.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = r"""
git init -q -b main; echo shop >shop.txt; echo notes >notes.txt
printf -- '- [ ] %s\n' "$@" >PLAN.md; git add -A; git commit -qm Plan
echo mine >mine.txt; echo 'my edit' >>notes.txt
"""
HOST = r"""#!/bin/sh
case $2 in
*"PLAN.md: Billing"*) [ -e groundwork.txt ] || {
    echo groundwork >groundwork.txt; git add groundwork.txt; git commit -qm Groundwork
    printf '\0\377half' >logo.png; echo billing >>shop.txt; echo tax >tax.txt; git add tax.txt
    [ -z "$KILLED_AT_WORK" ] || { kill -9 $PPID; exit; }
    stoprule blocked raise money 'Buy the large plan?' >&2; } ;;
*"PLAN.md: Import"*) echo draft >import.txt ;;
*"PLAN.md: Report"*) echo outline >report.txt; stoprule run park 'It needs billing' >&2 ;;
*"PLAN.md: Form"*) sed -i 's/\[ ] Form/[x] Form/' PLAN.md; echo form >form.txt; git add form.txt PLAN.md
    git commit -qm Form ;;
esac
echo '{"type": "result", "subtype": "success", "result": "That is all.", "total_cost_usd": 0.5}'
"""
# It kills the runner that calls it, as soon as $KILL_IF holds.
GIT = f"""#!/bin/sh
if [ -z "$STOPRULE_SESSION_ID" ] && eval "${{KILL_IF:-false}}"; then kill -9 $PPID; exit 1; fi
exec {shutil.which("git")} "$@"
"""
SAVE = r"""
git update-ref refs/fixture/index $(git commit-tree -m Index $(git write-tree))
git add -A; git update-ref refs/fixture/disk $(git commit-tree -m Disk $(git write-tree))
"""
RUN = "stoprule headless login --plan PLAN.md --check 'test -s shop.txt'"
GO_ON = f"{RUN} --keep-going"
CASES = {
    "parked": ("Billing Import Report Form", GO_ON),
    "asking": ("Billing", RUN),
    "working": ("Billing", f"KILLED_AT_WORK=1 {GO_ON}"),
    "leaving-unsaved": ("Billing", f"""KILL_IF='echo "$*" | grep -q commit-tree' {GO_ON}"""),
    "leaving": ("Billing", f"KILL_IF='[ -e groundwork.txt -a ! -e logo.png ]' {GO_ON}"),
    "returning": ("Billing", f"{GO_ON}; stoprule blocked answer H1 'The small one'; KILL_IF='[ -e logo.png ]' {GO_ON}"),
}


def make(case: str, home: Path) -> None:
    for name, text in {
        "bin/claude": HOST,
        "bin/git": GIT,
        ".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n",
        ".config/stoprule/config.toml": '[notify]\ncommand = "true"\n',
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    (home / "shop").mkdir()
    env = {"HOME": str(home), "PATH": os.pathsep.join([str(home / "bin"), os.path.dirname(sys.argv[1]), os.defpath])}

    def sh(script: str, *words: str) -> None:
        subprocess.run(["sh", "-c", script, "sh", *words], cwd=home / "shop", env=env, check=False)

    titles, script = CASES[case]
    sh(PROJECT + script, *titles.split())
    with closing(sqlite3.connect(home / ".local/state/stoprule/stoprule.db")) as db:
        dump = "\n".join([*db.iterdump(), "PRAGMA user_version = 2;", ""])
    (HERE / f"{case}.sql").write_text(dump.replace(str(home), "/home/dev"))
    (home / ".config/stoprule/config.toml").unlink()
    (home / ".local/state/stoprule/notifier.json").unlink(missing_ok=True)
    if case == "parked":
        push = "git init -q --bare ../remote; git push -q ../remote HEAD 'refs/stoprule/*:refs/stoprule/*'"
        sh(f'{push}; git -C ../remote bundle create -q "$1" --all', str(HERE / "pushed.bundle"))
    sh(f'{SAVE} git bundle create -q "$1" --all', str(HERE / f"{case}.bundle"))


if __name__ == "__main__":
    for each in CASES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            make(each, Path(folder).resolve())
