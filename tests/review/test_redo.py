"""`review --redo` and `--revert`, with the real runner before and after."""

from tests.review.conftest import ASKS


def states(review):
    return {unit["title"]: unit["state"] for unit in review["units"]}


def test_a_redo_reopens_the_unit_with_the_users_words_and_leaves_their_files_alone(morning):
    world = morning.world
    morning.plan("Form", "Logout")
    morning.unit("Form", "echo 1 >form; land", "cp PLAN.md form; land")
    morning.run("--check", "test -e PLAN.md", "--max-dollars", "7")
    world.run(["sh", "-c", "echo staged >work.txt; git add work.txt; echo edited >>work.txt; echo new >mine"])
    before = world.git("status", "--short"), world.git("diff"), world.git("diff", "--cached")
    assert "Only a person" in morning.review(
        "--redo",
        "1",
        "x",
        code=1,
        STOPRULE_SESSION_ID="s",
        CLAUDE_CODE_SESSION_ID="s",
        CLAUDE_CODE_SESSION_ATTENDED="0",
    )
    said = morning.review("--redo", "1", "Use labels")
    assert "`stoprule headless night " in said and "open already" in morning.review("--redo", "1", "More", code=1)
    assert (world.git("status", "--short"), world.git("diff"), world.git("diff", "--cached")) == before
    assert world.git("log", "-1", "--format=%an %s", "--name-only").split() == ["Dev", "Redo", '"Form"', "PLAN.md"]
    assert states(world.json("review")) == {"Form": "reopened", "Logout": "landed"}
    assert world.run(["sh", "-c", said.split("`")[1]]).returncode == 0
    again = world.status()
    assert (again["checks"][0]["name"], again["budget"]["dollars"]["limit"]) == ("test -e PLAN.md", 7)
    assert [(unit["state"], len(unit["changes"])) for unit in world.json("review")["units"]] == [
        ("landed", 2),
        ("landed", 1),
    ]
    morning.review("--revert", "2")
    assert "- [ ] Logout" in world.git("show", "main:PLAN.md") and "[x] Form" in world.git("show", "main:PLAN.md")
    assert "Use labels" in world.git("show", "main:form")


def test_a_revert_undoes_only_that_unit_and_names_the_files_that_later_work_changed(morning):
    world = morning.world
    morning.plan("Top", "Bottom", "New", "Again", text="".join(f"{n}\n" for n in range(20)))
    morning.unit("Top", "sed -i.old 1s/.*/top/ text; rm text.old; printf '\\0\\377' >image; land")
    morning.unit("Bottom", "echo bottom >>text; land")
    morning.unit("New", "echo a >new; land")
    morning.unit("Again", "echo b >new; land")
    morning.run()
    head = world.git("rev-parse", "HEAD")
    assert "later work also changed new;" in morning.review("--revert", "3", code=1)
    (world.project / "image").write_text("mine")
    assert (
        "your uncommitted image" in morning.review("--revert", "1", code=1) and world.git("rev-parse", "HEAD") == head
    )
    world.git("checkout", "image")
    morning.review("--revert", "1", "--redo", "1", "Not the top")
    text, plan = (world.project / "text").read_text().split(), (world.project / "PLAN.md").read_text()
    assert (text[0], text[-1], (world.project / "image").exists()) == ("0", "bottom", False)
    assert plan.startswith("- [ ] Top") and "Not the top" in plan and plan.count("[x]") == 3
    assert "no commit of this run" in morning.review("--revert", "1", code=1)
    morning.review("--revert", "4")
    morning.review("--revert", "3")
    assert not (world.project / "new").exists() and not world.git("status", "--short")


def test_work_that_the_users_branch_lacks_is_reopened_on_the_runs_branch(morning):
    world = morning.world
    morning.plan("Form", "Logout")
    morning.unit("Form", "echo $n >>form; land")
    assert "stoprule-run/night`" in morning.run("--no-merge")["warnings"][0]
    head = world.git("rev-parse", "HEAD")
    morning.review("--redo", "1", "Use labels")
    morning.review("--revert", "2")
    assert world.git("show", "stoprule-run/night:PLAN.md").count("[ ]") == 2 and world.git("rev-parse", "HEAD") == head
    assert morning.run("--no-merge")["state"] == "done" and world.git("show", "stoprule-run/night:form") == "1\n2\n"


def test_a_unit_that_was_redone_has_both_tries_and_a_revert_undoes_both(morning):
    morning.plan("Form", "Billing")
    morning.unit("Form", "echo $n >>form; land")
    morning.unit("Billing", ASKS)
    morning.run()
    assert "open already" in morning.review("--redo", "2", "Now", code=1)
    morning.review("--redo", "1", "Once more")
    _, form = morning.run()["units"]
    assert (form["state"], form["dollars"], len(form["sessions"]), form["size"]["added"]) == ("landed", 1, 2, 2)
    morning.review("--revert", "1")
    assert not (morning.world.project / "form").exists()


def test_the_commit_is_signed_if_the_user_signs(morning):
    world = morning.world
    morning.plan("Form")
    morning.run()
    head = world.git("rev-parse", "HEAD")
    world.git("config", "commit.gpgSign", "true")
    world.git("config", "gpg.program", "false")
    assert "sign" in morning.review("--redo", "1", "Again", code=1) and world.git("rev-parse", "HEAD") == head
    (signer := world.home / "sign").write_text(
        "#!/bin/sh\ncat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo signed"
    )
    signer.chmod(0o755)
    world.git("config", "gpg.program", str(signer))
    morning.review("--redo", "1", "Again")
    assert "\ngpgsig signed" in world.git("cat-file", "commit", "HEAD")
