import os
import resource
import time

import pytest

from stoprule.system import git, git_write, process


def gone(world, pid_file):
    pid, deadline = pid_file.read_text().strip(), time.monotonic() + 30
    while world.is_alive(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not world.is_alive(pid)


@pytest.fixture
def hanging_filter(bare, tmp_path):
    """A tracked file whose content git has to read again, through a filter that never ends."""
    root = str(bare.project)
    (bare.project / "a.txt").write_text("a")
    git_write.run(root, "add", "a.txt")
    (bare.project / "a.txt").write_text("b")
    (bare.project / ".gitattributes").write_text("a.txt filter=hang")
    git_write.run(root, "config", "filter.hang.clean", f"echo $$ >{tmp_path}/pid; exec sleep 600")
    return tmp_path / "pid"


def test_a_failure_has_the_words_of_git(bare):
    with pytest.raises(git.GitFailed, match=r"`git checkout` failed in .*pathspec 'nowhere'"):
        git_write.run(str(bare.project), "-c", "a.b=c", "checkout", "nowhere")
    done = git_write.run(str(bare.project), "checkout", "nowhere", ok=True)
    assert (done.code, done.output) == (1, "") and "pathspec" in done.error


def test_bytes_go_in_and_come_out_whole_whatever_git_dir_says(bare, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    content = os.fsdecode(bytes(range(256)) * 2000)
    blob = git_write.run(str(bare.project), "hash-object", "-w", "--stdin", feed=content).output.strip()
    assert git_write.run(str(bare.project), "cat-file", "blob", blob).output == content


def test_the_overseer_can_end_git_with_its_filter(bare, hanging_filter):
    def oversee(group):
        if group and hanging_filter.exists() and hanging_filter.read_text():
            raise InterruptedError

    token = process.overseer.set(oversee)
    with pytest.raises(InterruptedError):
        git_write.run(str(bare.project), "add", "a.txt")
    process.overseer.reset(token)
    assert gone(bare, hanging_filter) and not (bare.project / ".git/index.lock").exists()


def test_running_out_of_time_is_raised_even_where_failure_is_allowed(bare, hanging_filter):
    with pytest.raises(git_write.GitTimedOut, match="a filter"):
        git_write.run(str(bare.project), "add", "a.txt", seconds=0.2, ok=True)


def test_a_filter_that_hangs_under_git_status_is_ended(bare, hanging_filter, monkeypatch):
    monkeypatch.setattr(git, "SECONDS", 3)
    with pytest.raises(git.GitFailed, match="no answer"):
        git.uncommitted(str(bare.project))
    assert gone(bare, hanging_filter)


def test_commands_run_with_more_files_open_than_select_allows(bare):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    files = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    try:
        assert git.output(str(bare.project), "rev-parse", "--is-bare-repository") == "false\n"
        assert process.run(["sh", "-c", "echo $WORD"], ".", 60, env={"WORD": "hi"}) == (0, "hi", "hi\n")
    finally:
        for file in files:
            os.close(file)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_command_that_leaves_a_child_holding_its_output_still_ends(bare, tmp_path):
    assert process.run(["sh", "-c", "sleep 600 & echo $! >pid; exit 3"], str(tmp_path), 300).code == 3
    assert gone(bare, tmp_path / "pid")


def test_an_open_cherry_pick_is_seen(bare):
    bare.run(["sh", "-c", "for n in 1 2 3; do echo $n >f; git add f; git commit -qm $n; done"])
    assert git.under_way(str(bare.project)) == ""
    bare.run(["git", "cherry-pick", "HEAD~1"])
    assert git.under_way(str(bare.project)) == "cherry-pick"
