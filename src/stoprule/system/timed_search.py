"""Searches with a user's regular expressions, under a time limit, since one search can backtrack for years.

Only a signal ends a running search, and Python handles signals only in the main thread. Any other thread therefore runs
this file as a child process, so it must import nothing of stoprule's.
"""

from __future__ import annotations

import json
import re
import signal
import sys

SECONDS = 0.5  # of processor time, for all the searches of one call
WINDOW = 300  # a pattern sees this many characters of a text at a time
LONGEST_PATTERN = 500


class SearchTimeout(Exception):
    def __init__(self, index: int) -> None:
        self.index = index  # of the pattern that was running


def first_matches(patterns: list[str], texts: list[str]) -> list[int | None]:
    """For each pattern, the index of the first text that it matches, in any letter case."""
    found = _search_until_timeout(patterns, texts)
    if len(found) < len(patterns):
        raise SearchTimeout(len(found))
    return found


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern is refused, as a clause; None if it is fine."""
    if len(pattern) > LONGEST_PATTERN:
        return f"it is longer than {LONGEST_PATTERN} characters"
    try:
        re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        return f"it does not compile ({error})"
    try:
        for probe in _probes(pattern):
            first_matches([pattern], [probe])
    except SearchTimeout:
        return "it backtracks badly (nest no repeats, and bound open ones, as in .{0,40})"
    matches = (re.search(pattern, text) for text in ("", "a"))
    return "it matches the empty text" if any(match and not match[0] for match in matches) else None


def _probes(pattern: str) -> list[str]:
    """Texts that repeat what the pattern looks for, which is where backtracking shows."""
    words = re.findall(r"\w+", re.sub(r"\\.|\{.*?\}", " ", pattern))[:4]
    pieces = {"a", "1", " ", "".join(words[:-1]), *words} - {""}
    return ["", *((piece * WINDOW)[: WINDOW - 1] + "\0" for piece in pieces)]


def _search_until_timeout(patterns: list[str], texts: list[str]) -> list[int | None]:
    try:
        earlier = signal.signal(signal.SIGVTALRM, _give_up)
    except ValueError:  # this is not the main thread
        return _search_in_child(patterns, texts)
    found = []
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
        try:
            for pattern in patterns:
                found.append(_first_match(re.compile(pattern, re.IGNORECASE), texts))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except TimeoutError:
        pass
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    return found


def _give_up(*_: object) -> None:
    raise TimeoutError


def _first_match(pattern: re.Pattern[str], texts: list[str]) -> int | None:
    for index, text in enumerate(texts):
        for start in range(0, max(1, len(text) - WINDOW // 2), WINDOW // 2):
            if pattern.search(text, start, start + WINDOW):
                return index
    return None


def _search_in_child(patterns: list[str], texts: list[str]) -> list[int | None]:
    import subprocess

    answer = subprocess.check_output([sys.executable, "-IS", __file__], input=json.dumps([patterns, texts]), text=True)
    return list(json.loads(answer))


if __name__ == "__main__":
    json.dump(_search_until_timeout(*json.load(sys.stdin)), sys.stdout)
