"""Fix rounds. A gate refused on a new tree is a round; three at one gate, or two that fail alike, escalate."""

from __future__ import annotations

import re

from stoprule.core.model import Run
from stoprule.text import digest

MOST = 3
_LINES = 30  # of a check's output; only its end is kept, so its start is arbitrary

# What differs between two runs of one failure. Counts and compared values stay: "3 failed" is not "1 failed".
_NOISE = re.compile(
    r"""(?xi)
      \d{4}-\d\d-\d\d (?:[T ]\d[\d:.,]*(?:Z|[+-][\d:]+)?)? | \b\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?       # dates and times
    | \b(?:\d+(?:\.\d+)?[ ]?(?:[nµum]?s|secs?|seconds?|m|mins?|minutes?|h))+\b | duration\w*:?[ ][\d.]+  # durations
    | (?<![\w.~@-]) (?!\d+/\d+\b(?![/.]\w)) [\w.~@-]* (?:[/\\][\w.~@-]+)+                           # paths
    | \b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b | \b0x[\da-f]+ | \b(?=[a-f]*\d)[\da-f]{7,}\b       # ids
    | (?:\#|\b(?:pid|id|port|seed)[ :=]*)\d+
    | (?<=[a-z_\d]):\d+ | \blines?[ ]\d+ | \(\d+,\d+\) | ^[ >]*\d+[ ]\|                              # line numbers
    | [-=_]{2,}                                                     # rulers, whose length depends on the rest
    """
)


def fingerprint(failures: dict[str, str]) -> str:
    """The same for equivalent failures. It takes the output of each red check."""
    lines = [line for name, output in sorted(failures.items()) for line in (name, *output.splitlines()[-_LINES:])]
    return digest(" ".join(word for line in lines for word in _NOISE.sub(" ", line).split()).encode())


def count(run: Run, gate: str, tree: str, failures: dict[str, str]) -> str | None:
    """Record a refusal, and return the name of the rule by which it escalates, if any."""
    rounds = run.rounds.setdefault(gate, {})
    if tree in rounds:
        return None
    previous = list(rounds.values())[-1:]
    rounds[tree] = fingerprint(failures)
    if previous == [rounds[tree]]:
        return "same_failure"
    return "fix_rounds" if len(rounds) >= MOST else None
