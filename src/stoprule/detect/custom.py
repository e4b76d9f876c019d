"""Rules from a user's config, and the check that keeps their patterns from hanging the hook."""

from __future__ import annotations

import re

# The standard library has no public way to see a pattern's structure. These two are the same from 3.11 on.
from re import _compiler, _parser  # type: ignore[attr-defined]

from stoprule.errors import BadInput
from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

LONGEST_PATTERN = 500
WINDOW = 300  # a pattern sees this many characters of a sentence at a time
MOST_WAYS = 100_000  # to match at one place: room for two `.*` in a window, not for three
DEEPEST = 4  # repeats within repeats
SECONDS = 0.5  # of processor time, for all custom rules on one report


class CustomRule(Record):
    name: str
    pattern: str
    kind: str


class TooSlow(BadInput):
    """A pattern used up the time that all of them have."""


def matches(rules: Sequence[CustomRule], sentences: Sequence[str]) -> list[tuple[CustomRule, int]]:
    """Each rule that matches, with the index of its first sentence. A refused pattern matches nothing.

    Only a signal can end a search that the screening misjudged, so this must run in the main thread.
    """
    import signal

    def give_up(*_: object) -> None:
        raise TooSlow(
            f"The detector rule {rule.name} ran out of time on a report ({SECONDS:g} seconds for all custom rules); "
            "simplify its pattern."
        )

    accepted = [(rule, re.compile(rule.pattern, re.IGNORECASE)) for rule in rules if not pattern_fault(rule.pattern)]
    found = []
    earlier = signal.signal(signal.SIGVTALRM, give_up)
    left = SECONDS
    try:
        for rule, pattern in accepted:
            signal.setitimer(signal.ITIMER_VIRTUAL, left)
            index = _first_match(pattern, sentences)
            left = max(signal.setitimer(signal.ITIMER_VIRTUAL, 0)[0], 0.001)
            if index is not None:
                found.append((rule, index))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
    return found


def _first_match(pattern: re.Pattern[str], sentences: Sequence[str]) -> int | None:
    for index, sentence in enumerate(sentences):
        for start in range(0, max(1, len(sentence) - WINDOW // 2), WINDOW // 2):
            if pattern.search(sentence, start, start + WINDOW):
                return index
    return None


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern is refused, as a clause; None if it is fine."""
    if len(pattern) > LONGEST_PATTERN:
        return f"it is longer than {LONGEST_PATTERN} characters"
    try:
        re.compile(pattern, re.IGNORECASE)
        parsed = _parser.parse(pattern, re.IGNORECASE)
        if parsed.getwidth()[0] == 0:
            return "it matches the empty text"
        ways, _ = _Walk(pattern, parsed.state).sequence(parsed, set(), ())
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        return f"it does not compile ({error})"
    except _Backtracks as reason:
        return f"it can backtrack badly: {reason}"
    if ways > MOST_WAYS:
        return "it can backtrack badly: it has too many open repeats or choices (bound them, as in .{0,40})"
    return None


class _Backtracks(Exception):
    pass


class _Walk:
    """Counts the ways in which a pattern can match at one place, from its end to its start.

    Each method takes the characters that may follow and the upper bounds of the enclosing repeats, and returns the
    count and the characters that may come first. One that starts an unbounded repeat is also listed doubled.
    """

    def __init__(self, pattern: str, state: object) -> None:
        self.state = state
        self.alphabet = "".join(map(chr, range(256))) + "ж中٣\u2003" + pattern

    def sequence(self, items: Any, follow: set[str], within: tuple[int, ...]) -> tuple[int, set[str]]:
        ways = 1
        for operator, argument in reversed(list(items)):
            count, follow = self.item(operator, argument, follow, within)
            ways *= count
        return ways, follow

    def item(self, operator: Any, argument: Any, follow: set[str], within: tuple[int, ...]) -> tuple[int, set[str]]:
        match operator.name:
            case "GROUPREF" | "GROUPREF_EXISTS":
                raise _Backtracks("it has a backreference")
            case "AT" | "FAILURE":
                return 1, follow
            case "SUBPATTERN":
                return self.sequence(argument[-1], follow, within)
            case "ATOMIC_GROUP":
                return self.sequence(argument, follow, within)
            case "ASSERT" | "ASSERT_NOT":
                return self.sequence(argument[-1], set(self.alphabet), within)[0], follow
            case "BRANCH":
                return self.branch(argument[1], follow, within)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self.repeat(argument, follow, within)
            case "LITERAL":
                return 1, {chr(argument).lower()[0]}
        single = _compiler.compile(_parser.SubPattern(self.state, [(operator, argument)]), re.IGNORECASE)
        # A class that holds nothing from the alphabet must still overlap itself.
        return 1, {char.lower()[0] for char in filter(single.match, self.alphabet)} or {"中"}

    def branch(self, choices: Any, follow: set[str], within: tuple[int, ...]) -> tuple[int, set[str]]:
        ways_by_first: dict[str, int] = {}
        for choice in choices:
            ways, first = self.sequence(choice, follow, within)
            for char in first or {""}:
                ways_by_first[char] = ways_by_first.get(char, 0) + ways
        return max(ways_by_first.values()), set(ways_by_first) - {""}

    def repeat(self, argument: Any, follow: set[str], within: tuple[int, ...]) -> tuple[int, set[str]]:
        least, most, body = argument
        unbounded = most >= WINDOW
        if len(within) == DEEPEST or (unbounded and max(within, default=0) >= WINDOW):
            raise _Backtracks("it nests one repeat in another")
        _, own = self.sequence(body, set(), (*within, most))
        ways, first = self.sequence(body, follow | own if most > 1 else follow, (*within, most))
        if unbounded:
            if ways > 1:
                raise _Backtracks("what it repeats can match the same text in more than one way")
            if any(char * 2 in follow for char in own):
                raise _Backtracks("two repeats side by side can match the same text")
            first = first | {char * 2 for char in own}
        turns = min(most, WINDOW)
        stops = max(1, turns - least + 1) if own & follow else 1 + unbounded
        return min(stops * ways**turns, MOST_WAYS + 1), first | follow if least == 0 else first
