"""Every config key: what it takes and what it is for. The config reference is generated from this table."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS
from stoprule.text import duration

RULE_KINDS = (*SELF_FIXABLE, *TRUE_HOLDS, "other_blocker")


class Key(NamedTuple):
    takes: str
    accepts: Callable[[Any], bool]
    purpose: str
    optional: bool = False  # only for keys in a list of tables, such as [[phases]]


def is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < 1e15


def is_count(value: Any) -> bool:
    return type(value) is int and is_amount(value)


def is_time(value: Any) -> bool:
    return isinstance(value, str) and bool(duration(value))


def is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_text, value))


def is_globs(value: Any) -> bool:
    return is_texts(value) and not any(".." in glob.split("/") for glob in value)


def is_phase(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\w[\w.-]{0,59}", value)) and value != "done"


def is_ntfy(url: str) -> bool:
    """Whether Apprise sends this URL to ntfy."""
    return bool(re.match(r"(?i)\s*(ntfys?://|https?://ntfy\.sh/)", url))


def is_topic(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"(?a)https?://[\w.:\[\]-]+(/[\w-]{1,64})+/?", value.strip()))


def is_token(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[!-~]+", value.strip()))


TEXT = "text in quotes"
AMOUNT = "a number above 0"
TIME = 'a length of time in quotes, such as "90s", "20m" or "8h"'

# `*` stands for any name, and `[]` for each table of a list such as [[fixes]].
KEYS = {
    "mode": Key(
        '"enforce", "observe" or "off"',
        lambda value: value in ("enforce", "observe", "off"),
        "`observe` logs every verdict, and says and holds nothing.",
    ),
    "checks.*": Key(
        "a command in quotes",
        is_text,
        "A named check. `run done` refuses unless it exits 0. `gh pr checks --required` and `gh:merged` ask GitHub.",
    ),
    "phases[].name": Key(
        'one word in quotes, other than "done"', is_phase, "A phase. A run goes through them in order."
    ),
    "phases[].checks": Key(
        "a list of check names in quotes", is_texts, "The checks that must be green to leave it.", optional=True
    ),
    "commit": Key(
        "true or false",
        is_flag,
        "With false, a working tree that is new to the run is progress, and no message asks for a commit.",
    ),
    "ignore_progress": Key(
        "a list of globs in quotes, without `..`",
        is_globs,
        "Files whose changes are no progress, such as an agent's notes.",
    ),
    "check_minutes": Key(
        AMOUNT, is_amount, "The time limit of each check, and of git under `headless` (30 s at least)."
    ),
    "checks_in_hook": Key(
        "true or false",
        is_flag,
        "Whether the hook may run stale checks to name the cause of an escalation.",
    ),
    "budget.minutes": Key(AMOUNT, is_amount, "A run's working time."),
    "budget.starts": Key("a whole number above 0", is_count, "A run's sessions and helpers."),
    "budget.dollars": Key(AMOUNT, is_amount, "A run's cost under `headless`."),
    "budget.reruns": Key("a whole number above 0", is_count, "A run's reruns of CI."),
    "unit": Key(
        '"item" or "heading"',
        lambda value: value in ("item", "heading"),
        "What `headless` gives one session: a box of the plan, or a heading with all the boxes under it.",
    ),
    "keep_going": Key(
        "true or false",
        is_flag,
        "Whether `headless` parks a unit that needs a person or stalls, and goes on with the next.",
    ),
    "wait_for_answers": Key(
        TIME, is_time, "How long `headless` waits when only parked units or an open question are left."
    ),
    "idle_timeout": Key(TIME, is_time, "How long a host may print nothing before `headless` ends it."),
    "max_unit_sessions": Key(
        "a whole number above 0", is_count, "The sessions and held stops after which a unit has stalled."
    ),
    "max_unit_dollars": Key(AMOUNT, is_amount, "With `keep_going`, the cost at which a unit is parked."),
    "jobs": Key("a whole number above 0", is_count, "How many units of a plan are at work at once."),
    "merge": Key("true or false", is_flag, "With false, landed work stays on the run's own branch."),
    "in_place": Key("true or false", is_flag, "Whether units work in the checkout, and not in worktrees."),
    "setup": Key("a command in quotes", is_text, "Run in each new worktree, and when a lock file has changed."),
    "services.*": Key(
        "a command in quotes", is_text, "A command, such as a dev server, kept running in each worktree."
    ),
    "landing_checks": Key(
        "a list of check names in quotes", is_texts, "The checks that each unit must pass. All must pass at the end."
    ),
    "tests": Key("a list of globs in quotes, without `..`", is_globs, "Tests that lack the usual names and folders."),
    "keep_logs": Key("true or false", is_flag, "Whether `headless` keeps a log of each session."),
    "hosts.*.args": Key("a list of words in quotes", is_texts, "Arguments for that host. User's config only."),
    "hosts.*.command": Key(
        'a list of words in quotes, one of which has "{prompt}"',
        lambda value: is_texts(value) and any("{prompt}" in word for word in value[1:]),
        "Makes any agent CLI a host for `headless`. User's config only.",
    ),
    "backoff_seconds": Key(AMOUNT, is_amount, "The first wait at a usage limit. Each next one is twice as long."),
    "backoff_hours": Key(AMOUNT, is_amount, "How long a usage limit is waited out before the run escalates."),
    "detector.off": Key("a list of rule names in quotes", is_texts, "Built-in detector rules to switch off."),
    "detector.rules[].name": Key(TEXT, is_text, "The name of a detector rule of your own."),
    "detector.rules[].pattern": Key(TEXT, is_text, "Its regular expression, tried on each sentence in any case."),
    "detector.rules[].kind": Key(
        "one of " + ", ".join(RULE_KINDS), lambda value: value in RULE_KINDS, "What a match means."
    ),
    "fixes[].when": Key(TEXT, is_text, "Words that must all occur in the blocker's evidence or kind."),
    "fixes[].fix": Key(TEXT, is_text, "The known fix, which the reminder then carries."),
    "team.url": Key(
        "a URL in quotes",
        is_text,
        "The team's PostgreSQL database. `STOPRULE_TEAM_URL` replaces it. User's config only.",
    ),
    "team.machine": Key(
        TEXT, is_text, "What this machine's name begins with when it first syncs, in place of its host name."
    ),
    "team.projects": Key(
        "a list of patterns in quotes",
        lambda value: is_texts(value) and bool(value),
        "Share only the projects that match, such as `github.com/acme/*`. By default, all that have an `origin`.",
    ),
    "notify.urls": Key("a list of URLs in quotes", is_texts, "Apprise URLs to notify. User's config only."),
    "notify.command": Key(
        "a command in quotes", is_text, "A command that gets each notification as JSON on stdin. User's config only."
    ),
    "notify.silence_minutes": Key(AMOUNT, is_amount, "How long a run may show no activity before you are told."),
    "notify.reply": Key(
        'an ntfy topic\'s URL with no login, such as "https://ntfy.example.com/my-replies"',
        is_topic,
        "Where answers from a phone arrive. Not a topic of `notify.urls`.",
    ),
    "notify.reply_token": Key("a token in quotes", is_token, "The write-only token that each button carries."),
    "notify.read_token": Key(
        "a token in quotes", is_token, "What stoprule reads that topic with, if not the login in `notify.urls`."
    ),
}
