"""Setting uncommitted work aside in git, and putting it back."""

import os
import stat

import pytest

from stoprule.errors import Refusal
from stoprule.system import parked_work

REF = "refs/stoprule/parked/login/1-abc"

BEFORE = r"""
seq 20 >edited; seq 30 >renamed; echo gone >deleted; echo run >script; echo file >to-folder; echo mine >theirs
mkdir to-file emptied; echo in >to-file/inner; echo in >emptied/inner; printf '\0\1' >picture; ln -s edited link
echo '*.log' >.gitignore; git add -A; git commit -qm Before
echo more >>theirs; mkdir drafts; echo idea >drafts/one; echo noise >build.log
"""
LEFT_ALONE = ["drafts/", "theirs"]
WORK = r"""
sed -i.bak 1s/1/staged/ edited; git add edited; sed -i.bak 2s/2/unstaged/ edited; rm edited.bak
git mv renamed 'new name'; rm -r deleted emptied to-folder to-file link; chmod +x script
mkdir -p to-folder new/deep; echo in >to-folder/inner; echo file >to-file; : >new/deep/empty
printf '\0\2\377' >picture; printf 'a\r\nb' >crlf; ln -s nowhere link; ln -s new linked-folder
for name in ' space ' '-rf' '*' ':(top)x' 'quo"te' 'back\slash' 'ünï' "$(printf 'line\nbreak\ttab')" "$(printf '\377')"
do echo odd >"./$name"; done
"""


def sh(world, script):
    done = world.run(["sh", "-ec", script])
    assert not done.returncode, done.stderr
    return done.stdout


def files(world):
    """Everything about the checkout that a person could notice."""
    found = {"the index": sh(world, "git ls-files --stage")}
    for path in world.project.rglob("*"):
        if (name := str(path.relative_to(world.project))).split("/")[0] != ".git":
            content = os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
            found[name] = content, path.lstat().st_mode & stat.S_IXUSR
    return found


def park(world, leave=LEFT_ALONE):
    commit = parked_work.save(str(world.project), REF, "Parked", leave)
    parked_work.clear(str(world.project), commit)
    return commit


def put_back(world):
    return parked_work.put_back(str(world.project), REF)


@pytest.fixture
def repo(bare):
    sh(bare, BEFORE)
    return bare


def test_every_kind_of_change_leaves_and_comes_back(repo):
    before = files(repo)
    sh(repo, WORK)
    after = files(repo)
    park(repo)
    assert files(repo) == before and not sh(repo, "git stash list")
    sh(repo, "git gc -q --prune=now")
    assert put_back(repo) == [] and files(repo) == after


def test_the_command_that_people_are_given_gets_the_work_too(repo):
    from stoprule.messages.parking import by_hand

    sh(repo, WORK)
    after = files(repo)
    park(repo)
    sh(repo, by_hand(REF))
    assert files(repo) | {"the index": ""} == after | {"the index": ""}


def test_edits_to_one_file_are_merged_with_later_commits(repo):
    sh(repo, "sed -i.bak 1s/1/parked/ edited; rm edited.bak; chmod +x edited")
    park(repo)
    sh(repo, "echo later >>edited; git commit -qm Later edited")
    assert put_back(repo) == []
    assert sh(repo, "test -x edited; sed -n '1p;$p' edited") == "parked\nlater\n"


@pytest.mark.parametrize(
    ("work", "later", "name", "now"),
    [
        ("echo parked >script", "echo later >script; git add script", "script", "later\n=======\nparked\n"),
        ("echo parked >new", "echo later >new; git add new", "new", "later\n=======\nparked\n"),
        (r"printf '\0parked' >picture", r"printf '\0later' >picture; git add picture", "picture", "later"),
        ("echo parked >script", "git rm -q script", "script", "parked"),
        ("rm script", "echo later >script; git add script", "script", "later"),
        ("echo parked >script", "echo uncommitted >script", "script", "uncommitted"),
        ("echo parked >new", "echo new >>.gitignore; echo ignored >new", "new", "ignored"),
        ("echo parked >new", "mkdir new; echo later >new/inner; git add new", "new", "later"),
        ("mkdir new; echo parked >new/inner", "echo later >new; git add new", "new/inner", "later"),
        ("mkdir new; echo parked >new/inner", "ln -s drafts new", "new/inner", "idea"),
    ],
)
def test_a_conflict_is_named_and_overwrites_nothing(repo, work, later, name, now):
    sh(repo, work)
    park(repo)
    sh(repo, f"{later}; git commit -qm Later --allow-empty")
    assert put_back(repo) == [name]
    once, top = files(repo), name.split("/")[0]
    assert now in sh(repo, f"if [ -d {top} ]; then cat {top}/*; else cat {top}; fi")
    assert put_back(repo) == [name] and files(repo) == once


def test_a_file_that_changes_after_it_was_saved_is_not_removed(repo):
    sh(repo, "echo saved >new; echo saved >script")
    commit = parked_work.save(str(repo.project), REF, "Parked", LEFT_ALONE)
    sh(repo, "echo later | tee new script")
    parked_work.clear(str(repo.project), commit)
    assert sh(repo, "cat new script") == "later\nlater\n"


def test_what_the_unit_has_git_ignore_stays_ignored(repo):
    sh(repo, "echo .env >>.gitignore; echo KEY=1 >.env")
    park(repo)
    assert ".env" not in sh(repo, f"git status --short; git ls-tree -r {REF}") and sh(repo, "cat .env")


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ("touch .git/index.lock", "index.lock exists"),
        ("git rev-parse HEAD >.git/MERGE_HEAD", "MERGE_HEAD exists"),
        ("git clone -q . inner", "inner/ is a submodule or a repository of its own"),
        ("git clone -q . sub; git add sub; git commit -qm Sub; echo x >sub/script", "sub is a submodule"),
        (
            "git config filter.cut.clean 'head -1'; echo 'edited filter=cut' >.gitattributes; seq 5 >edited",
            "edited back",
        ),
    ],
)
def test_work_that_cannot_be_saved_whole_is_not_touched(repo, setup, words):
    sh(repo, f"echo work >new; {setup}")
    before = files(repo)
    with pytest.raises(Refusal, match=words):
        park(repo)
    assert files(repo) == before and not sh(repo, "git for-each-ref refs/stoprule")


def test_it_needs_no_identity_signature_or_commit_hook(repo):
    sh(repo, "git config user.name ''; git config commit.gpgSign true; git config core.autocrlf true; echo work >new")
    park(repo)
    assert put_back(repo) == [] and (repo.project / "new").read_bytes().strip() == b"work"


def test_a_copy_for_pushing_can_leave_out_untracked_files(repo):
    sh(repo, "git mv renamed moved; echo KEY=1 >secret; echo edit >script")
    copy = parked_work.rewritten(str(repo.project), park(repo), "Parked", untracked=False)
    assert parked_work.files(str(repo.project), copy) == ["moved", "renamed", "script"]
    assert "secret" not in sh(repo, f"git rev-list --objects {copy}")
