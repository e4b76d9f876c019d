import os

import pytest

from stoprule import limits
from stoprule.config.settings import load
from stoprule.errors import BadInput


def test_the_project_overrides_the_user_and_flags_override_both(bare):
    bare.configure("[budget]\nminutes = 10\nstarts = 5\ndollars = 2", user=True)
    bare.configure("[budget]\nminutes = 20\nstarts = 6")
    budget = bare.json("run", "start", "login", "--max-minutes", "30")["budget"]
    assert [budget[unit]["limit"] for unit in ("minutes", "starts", "dollars")] == [30, 6, 2]


def test_a_config_from_windows_reads_like_a_clean_one(bare):
    text = 'mode = "observe"\n[checks]\ntest = """make \\\n  test"""\n'
    bare.configure("").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    settings = load(str(bare.project))
    assert (settings.mode, list(settings.checks)) == ("observe", ["test"])


def test_an_edit_is_seen_through_the_cache(world):
    for minutes in (1, 22):
        world.configure(f"check_minutes = {minutes}")
        assert [load(str(world.project)).check_minutes for _ in range(2)] == [minutes, minutes]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("mode = observe", "not valid TOML.*line 1"),
        ('mode = "watch"', '`mode` must be "enforce", "observe" or "off"'),
        ("[budget]\nminutes = 0", "`budget.minutes` must be a number above 0"),
        ("[budget]\nminutes = inf", "`budget.minutes` must be a number above 0"),
        ("[budget]\nminutes = true", "`budget.minutes` must be a number above 0"),
        ("[budget]\nminuts = 5", "`budget.minuts` is not a setting; write `minutes`"),
        ('[checks]\nmode = "observe"', r"move it above the first \[table\]"),
        ('[checks]\ntest = ""', "`checks.test` must be a command"),
        ('[checks]\ntest = "a\\u0000b"', "`checks.test` must be a command"),
        ('ignore_progress = ["../notes.md"]', "`ignore_progress` must be a list of globs in quotes, without"),
        ('checks = "make test"', "`checks` must be a table"),
        ('[fixes]\nwhen = "x"', r"\[\[fixes\]\]"),
        ('[[fixes]]\nwhen = "x"', "has no `fix`"),
        ('[notify]\ncommand = "cat"', "each user's own setting"),
        ('[[detector.rules]]\nname = "slow"\nkind = "local"\npattern = "(a+)+$"', "rule `slow` is refused"),
        ('[[detector.rules]]\nname = "open"\nkind = "local"\npattern = "(a"', "rule `open` is refused"),
        ('[checks]\nunit = "heading"', r"move it above the first \[table\]"),
        pytest.param("check_minutes = " + "9" * 400, "must be a number above 0", id="beyond a float"),
        pytest.param("check_minutes = " + "9" * 9000, "not valid TOML", id="beyond an int"),
        pytest.param("a = " + "[" * 20_000, "nested far deeper", id="deep lists"),
        pytest.param("a = " + "{a = " * 20_000, "nested far deeper", id="deep tables"),
        pytest.param("a." * 20_000 + "a = 1", "nested far deeper", id="deep key"),
        pytest.param("[" + '"a" . ' * 20_000 + "a]", "nested far deeper", id="deep header"),
        pytest.param("#" * (limits.CONFIG + 1), "larger than the limit", id="too large"),
    ],
)
def test_a_bad_config_is_refused_in_one_sentence_that_names_the_file(bare, text, reason):
    path = bare.configure(text)
    with pytest.raises(BadInput, match=reason) as refusal:
        load(str(bare.project))
    assert str(refusal.value).startswith(str(path))
    assert "\n" not in str(refusal.value)


def test_a_config_that_is_not_utf_8_is_refused_by_cause(bare):
    bare.configure("").write_text('mode = "observe"', "utf-16")
    with pytest.raises(BadInput, match="save it as UTF-8"):
        load(str(bare.project))


@pytest.mark.parametrize("target", ["pipe", os.devnull, "."])
def test_a_config_that_is_a_link_to_no_regular_file_is_refused_unread(bare, target):
    os.mkfifo(bare.project / "pipe")
    (bare.project / "stoprule.toml").symlink_to(target)
    with pytest.raises(BadInput, match="replace it with a text file"):
        load(str(bare.project))


def test_a_check_may_have_the_name_of_a_setting(bare):
    bare.configure('[checks]\nunit = "pytest tests/unit"')
    assert load(str(bare.project)).checks == {"unit": "pytest tests/unit"}


@pytest.mark.parametrize(("asked", "granted"), [(500, 5), (2, 2)])
def test_a_cloned_config_cannot_undo_the_users_limits(bare, asked, granted):
    bare.configure(f'mode = "enforce"\nchecks_in_hook = true\n[budget]\ndollars = {asked}')
    assert load(str(bare.project)).budget["dollars"] == asked
    bare.configure('mode = "off"\nchecks_in_hook = false\n[budget]\ndollars = 5', user=True)
    settings = load(str(bare.project))
    assert (settings.mode, settings.checks_in_hook, settings.budget["dollars"]) == ("off", False, granted)


def test_the_nearest_config_applies_and_its_checks_run_in_its_folder(world):
    (inside := world.project / "packages/api/src").mkdir(parents=True)
    (inside.parent / "stoprule.toml").write_text('checks_in_hook = false\n[checks]\napi = "pwd; echo >>~/runs"')
    world.configure('[checks]\nroot = "false"')
    world.session("a", inside).stoprule("run", "start", "login")
    at_the_root = world.session("a")
    assert [bool(at_the_root.stop().keep_going) for _ in range(3)] == [True, True, False]
    assert (world.home / "runs").read_text() == "\n"
    at_the_root.stoprule("run", "check")
    (check,) = world.status()["checks"]
    assert (check["name"], check["output"]) == ("api", str(inside.parent))
