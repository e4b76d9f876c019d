"""A parked unit's work stays in its worktree as it is, and its ref has a copy from which another clone goes on."""

import os
import stat
from pathlib import Path

from stoprule.worktrees import copies

BEFORE = r"""
seq 20 >edited; seq 30 >renamed; echo gone >deleted; echo run >script; echo file >to-folder; echo mine >theirs
mkdir to-file emptied; echo in >to-file/inner; echo in >emptied/inner; printf '\0\1' >picture; ln -s edited link
echo '*.log' >.gitignore; git add -A; git commit -qm Before
"""
WORK = r"""
echo half >committed; git add committed; git commit -qm Half
sed -i.bak 1s/1/staged/ edited; git add edited; sed -i.bak 2s/2/unstaged/ edited; rm edited.bak
git mv renamed 'new name'; rm -r deleted emptied to-folder to-file link; chmod +x script
mkdir -p to-folder new/deep; echo in >to-folder/inner; echo file >to-file; : >new/deep/empty
printf '\0\2\377' >picture; printf 'a\r\nb' >crlf; ln -s nowhere link; ln -s new linked-folder
for name in ' space ' '-rf' '*' ':(top)x' 'quo"te' 'back\slash' 'ünï' "$(printf 'line\nbreak\ttab')" "$(printf '\377')"
do echo odd >"./$name"; done
"""
ASK = "stoprule blocked raise money 'Buy it?' >&2"
SHOW = 'cp -a . "$HOME/%s"; git ls-files --stage >"$HOME/%s/the index"'


def sh(world, script, cwd=None):
    done = world.run(["sh", "-ec", script], cwd)
    assert not done.returncode, done.stderr
    return done.stdout


def files(root, mode=stat.S_IXUSR):
    """Everything about a folder that a person could notice."""
    found = {}
    for path in root.rglob("*"):
        if (name := str(path.relative_to(root))).split("/")[0] != ".git":
            content = os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
            found[name] = content, path.lstat().st_mode & mode
    return found


def test_every_kind_of_change_stays_in_the_worktree_and_comes_back_from_the_ref_in_another_clone(night):
    world, home = night.world, night.world.home
    sh(world, f"{BEFORE} echo more >>theirs; mkdir drafts; echo idea >drafts/one")
    night.turns(f"{WORK} {SHOW % ('left', 'left')}; {ASK}", f"{SHOW % ('found', 'found')}; commit; land")
    plan = night.plan("- [ ] Billing\n")
    users = files(world.project)
    (unit,) = night.run(*plan)["parked"]
    left = files(home / "left")
    assert files(Path(unit["worktree"])) | {"the index": left["the index"]} == left
    assert sh(world, "git ls-files --stage", unit["worktree"]).encode() == left["the index"][0]
    assert files(world.project) == users and not sh(world, "git stash list")

    sh(world, "git clone -q --no-local . ../clone; cd ../clone; git fetch -q origin 'refs/stoprule/*:refs/stoprule/*'")
    world.project = home / "clone"
    assert night.run(*plan, "--answer", "1", "Yes", STOPRULE_HOME=str(home / "other-state"))["state"] == "done"
    assert files(home / "found") == left
    landed = files(world.project)
    assert {name for name in left | landed if left.get(name) != landed.get(name)} == {
        *("PLAN.md", "the index", "unit-1", "work-2")
    }


def test_what_git_cannot_copy_stays_whole_in_the_worktree_and_other_units_go_on(night):
    world = night.world
    sh(world, "echo '* text eol=lf' >.gitattributes; git add .gitattributes")
    work = r"printf '\211PNG\r\n' >logo.png; (umask 077; echo key >private); git clone -q . inner; echo x >inner/draft"
    merge = "git rev-parse HEAD >$(git rev-parse --git-path MERGE_HEAD)"
    night.by_unit(Billing=[f'{work}; {merge}; cp -a . "$HOME/left"; {ASK}'])
    run = night.run(*night.plan("- [ ] Billing\n- [ ] Form\n"), "--keep-going")
    worktree = Path(run["parked"][0]["worktree"])
    assert run["plan"]["ticked"] == 1 and files(worktree, 0o777) == files(world.home / "left", 0o777)
    assert sh(world, "git rev-parse -q --verify MERGE_HEAD", worktree)


def test_a_copy_needs_no_identity_signature_or_commit_hook_and_leaves_out_what_git_ignores(bare):
    sh(bare, "git config user.name ''; git config commit.gpgSign true; git config core.autocrlf true; echo work >new")
    sh(bare, "mkdir -p .git/hooks; echo 'exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    sh(bare, "echo .env >>.gitignore; echo KEY=1 >.env")
    before = files(bare.project), sh(bare, "git status --short")
    copy = copies.make(str(bare.project), "Parked")
    assert copies.changed(str(bare.project), "HEAD", copy) == [".gitignore", "new"]
    assert (files(bare.project), sh(bare, "git status --short")) == before
