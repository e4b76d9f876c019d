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
        ('checks = "make test"', "`checks` must be a table"),
        ('[fixes]\nwhen = "x"', r"\[\[fixes\]\]"),
        ('[[fixes]]\nwhen = "x"', "has no `fix`"),
        ('[notify]\ncommand = "cat"', "each user's own setting"),
        ('[detector]\noff = ["nope"]', "`nope`, which is no rule"),
        ('[[detector.rules]]\nname = "slow"\nkind = "local"\npattern = "(a+)+$"', "rule `slow` is refused"),
        ('[[detector.rules]]\nname = "open"\nkind = "local"\npattern = "(a"', "rule `open` is refused"),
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
