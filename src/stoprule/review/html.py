"""What the review's templates need, for the saved page and for `stoprule web`."""

from __future__ import annotations

import functools
import os
import re

import pygments
from markupsafe import Markup
from pygments import lexers
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer

from stoprule.core.records import Run
from stoprule.reports import page, units
from stoprule.review import Review, details, diffs, timeline, words
from stoprule.store.db import Store
from stoprule.text import short

SAVED_LINES = 30_000  # of diffs in a saved page; the riskiest units get them first
_FORMATTER = HtmlFormatter[str](nowrap=True)


def write(store: Store, run: Run, review: Review, path: str) -> None:
    """The saved page is meant to be shared, so it leaves out the sessions' logs."""
    changes, room = {}, SAVED_LINES
    for unit in review.units:
        if room > 0:
            changes[unit.id] = found = details.changes(run, unit)
            room -= sum(len(file.lines) + 1 for _, files in found for file in files)
    page.write(path, "review.html", review=review, timeline=timeline.of(store, review), changes=changes, **HELPERS)


def coloured(file: diffs.FileDiff) -> list[tuple[diffs.DiffLine, str]]:
    """Each side of each hunk is read by itself, so that a string left open in one does not run on into the next."""
    hunks: list[list[diffs.DiffLine]] = []
    for line in file.lines:
        hunks[-1].append(line) if hunks and not (line.kind == "note" and line.text[:1] == "@") else hunks.append([line])
    found, name = [], os.path.basename(file.path)
    for hunk in hunks:
        old, new = (
            iter(_highlighted(name, "".join(f"{line.text}\n" for line in hunk if line.kind in ("same", kind))))
            for kind in ("removed", "added")
        )
        for line in hunk:
            was = next(old) if line.kind in ("same", "removed") else line.text
            found.append((line, next(new) if line.kind in ("same", "added") else was))
    return found


def entries(log: str) -> list[tuple[str, str, str]]:
    """The time, kind and text of each entry of a session's log."""
    first, *parts = re.split(r"(?m)^\[(\d\d:\d\d:\d\d)\] (.*)\n", log)
    found = [("", "", first)] * bool(first) + list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    return [(at, kind, re.sub(r"(?m)^    ", "", text).rstrip()) for at, kind, text in found]


@functools.lru_cache(maxsize=2000)  # a live page is rendered again at every change
def _highlighted(name: str, code: str) -> list[Markup]:
    return [Markup(line) for line in pygments.highlight(code, _lexer(name), _FORMATTER).split("\n")]


@functools.lru_cache(maxsize=500)
def _lexer(name: str) -> Lexer:
    return (lexers.find_lexer_class_for_filename(name) or lexers.TextLexer)(stripnl=False)


HELPERS = {
    "words": words,
    "units": units,
    "short": short,
    "coloured": coloured,
    "entries": entries,
    "log_of": details.log,
}
