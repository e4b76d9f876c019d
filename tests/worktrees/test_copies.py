from stoprule.worktrees import copies


def test_in_the_middle_of_a_merge_an_untracked_file_does_not_count_as_staged(bare):
    bare.git("switch", "-qc", "other"), bare.commit(), bare.git("switch", "-q", "main"), bare.commit()
    assert bare.run(["git", "merge", "other"]).returncode
    (bare.project / "secret").touch()
    copy = copies.make(str(bare.project), "Copy")
    on_disk, staged = (bare.git("ls-tree", "--name-only", each).split() for each in (copy, f"{copy}^2"))
    assert (on_disk, staged) == (["secret", "work.txt"], ["work.txt"])
