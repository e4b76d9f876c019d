"""How many tests passed, from the closing lines of the common test runners."""

from __future__ import annotations

import re
from typing import NamedTuple

from stoprule.core.records import CheckResult

_NEVER = r"(?!)"


class _Closing(NamedTuple):
    """A closing line, and patterns for the numbers in it. One without a group counts as 1."""

    line: str
    passed: str = _NEVER
    failed: str = _NEVER
    total: str = _NEVER  # where the runner gives no number of passes
    skipped: str = _NEVER


_PASSED, _FAILED = r"(\d+) passed", r"(\d+) failed"
_GO_TEST, _GO_PACKAGE = "go -v", "go"
_CLOSING = {
    "pytest": _Closing(
        r"=* ?(?:(?:\d+ [a-z ]{1,20}?, ){0,9}\d+ [a-z ]{1,20}|no tests ran) in [\d.]+ ?s.*",
        _PASSED,
        _FAILED + r"|^=* ?(\d+) errors? in",
    ),
    "unittest": _Closing(
        r"Ran \d+ tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN).*",
        total=r"Ran (\d+)",
        failed=r"(?:\(|, )(?:failures|errors)=(\d+)",
        skipped=r"(?:skipped|expected failures)=(\d+)",
    ),
    "jest, vitest": _Closing(r"Tests:? +\d+ .*(?:total|\(\d+\))$", _PASSED, _FAILED),
    "node": _Closing(r"[#ℹ] pass +\d+\n(?:.{0,60}[#ℹ] fail +\d+)?", r"pass +(\d+)", r"fail +(\d+)"),
    "mocha": _Closing(r"\d+ passing \(\w+\)", r"(\d+) passing"),
    _GO_TEST: _Closing(r"--- (?:PASS|FAIL): ", "PASS", "FAIL"),
    _GO_PACKAGE: _Closing(r"(?:ok  |FAIL)\t\S+\t(?:[\d.]+s|\(cached\)).*", "^ok(?!.*no tests to run)", "^FAIL"),
    "cargo": _Closing(r"test result: \w+\. \d+ passed; .*", _PASSED, _FAILED),
    # `mvn -q` prints its count only when it fails, so a count marked as an error is nothing to compare with.
    "maven": _Closing(
        r"\[(?:INFO|WARNING)\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: \d+(?:, Flakes: \d+)?$",
        total=r"run: (\d+)",
        skipped=r"Skipped: (\d+)",
    ),
    "rspec, minitest": _Closing(
        r"\d+ (?:examples?|runs?, \d+ assertions?), \d+ failures?.*",
        total=r"^(\d+)",
        failed=r"(\d+) (?:failure|errors?,)",
        skipped=r"(\d+) (?:pending|skip)",
    ),
}
# pnpm, turbo and docker compose put a name before each line.
_ANY = (
    r"(?m)^(?:[\w@/.:-]{1,80}(?: [\w:-]{1,40})?(?::| +\|) )? {0,40}(?:"
    + "|".join(f"({closing.line})" for closing in _CLOSING.values())
    + ")"
)
_COLOUR = r"\x1b(?:\[[\d;?]*[A-Za-z]|\(B)|\r"
_NO_TESTS = r"no tests ran|No tests? (?:files )?found|Ran 0 tests|Start directory is not importable"
_LONGEST = 500  # characters; no closing line is longer


class Counter:
    """Adds up every closing line in an output of any length, which may come in pieces of any size."""

    def __init__(self) -> None:
        self._open = b""  # the line that has not ended yet
        self._read = ""  # the end of what was counted, since a closing line may be several lines
        self._counts: dict[str, tuple[int, int]] = {}

    def feed(self, data: bytes) -> None:
        lines, end, rest = (self._open + data).rpartition(b"\n")
        self._open = rest[: 4 * _LONGEST]
        if end:
            self._counts, self._read = self._with(lines)

    @property
    def total(self) -> int | None:
        """The tests that passed. None if no closing line was seen."""
        counts = self._so_far()
        return sum(passed for passed, _ in counts) if counts else None

    @property
    def failed(self) -> int:
        return sum(failed for _, failed in self._so_far())

    def _so_far(self) -> list[tuple[int, int]]:
        counts, _ = self._with(self._open)
        # Without -v go names only the tests that fail, so its packages are counted instead.
        counts.pop(_GO_PACKAGE if counts.get(_GO_TEST, (0, 0))[0] else _GO_TEST, None)
        return list(counts.values())

    def _with(self, lines: bytes) -> tuple[dict[str, tuple[int, int]], str]:
        counts, text = dict(self._counts), self._read + re.sub(_COLOUR, "", lines.decode(errors="replace")) + "\n"
        for part, sign in ((text, 1), (self._read, -1)):
            for found in re.finditer(_ANY, part):
                name = list(_CLOSING)[(found.lastindex or 1) - 1]
                passed, failed = _numbers(_CLOSING[name], found[found.lastindex or 0][:_LONGEST])
                earlier = counts.get(name, (0, 0))
                counts[name] = (earlier[0] + sign * passed, earlier[1] + sign * failed)
        return counts, text[-_LONGEST:]


def count(output: str) -> int | None:
    return _counted(output).total


def passed_in(result: CheckResult) -> int | None:
    """Results that 0.2.0 stored have no count."""
    passed = result.get("passed")
    return passed if isinstance(passed, int) else None


def to_pass(result: CheckResult) -> int | None:
    """How many tests must pass after this result. Failed tests count too, or removing one would go unseen."""
    passed = passed_in(result)
    return passed + _counted(result["output"]).failed if passed is not None and result["state"] == "red" else passed


def found_none(output: str) -> bool:
    """Whether a runner failed only because it had no tests."""
    counted = _counted(output)
    return not counted.total and not counted.failed and bool(re.search(_NO_TESTS, output))


def _counted(output: str) -> Counter:
    counter = Counter()
    counter.feed(output.encode(errors="replace"))
    return counter


def _numbers(closing: _Closing, line: str) -> tuple[int, int]:
    passed, failed, total, skipped = (
        sum(int(found[found.lastindex]) if found.lastindex else 1 for found in re.finditer(pattern, line))
        for pattern in closing[1:]
    )
    if closing.total == _NEVER:
        return passed, failed
    ran = max(0, total - skipped)
    return max(0, ran - failed), min(ran, failed)  # unittest counts each subtest that fails
