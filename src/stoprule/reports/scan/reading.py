"""Decodes transcripts and runs the detector over them, a span at a time and on every core."""

from __future__ import annotations

import codecs
import os
import re
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from stoprule import limits
from stoprule.config.settings import Settings
from stoprule.detect.findings import Problem, Report
from stoprule.hosts.claude import transcript as claude
from stoprule.hosts.codex import transcript as codex
from stoprule.hosts.transcript import Reader, TokenUsage, TranscriptItem
from stoprule.record import replace
from stoprule.reports.lint import LintFinding, check
from stoprule.service.reading import read_problems

T = TypeVar("T")
SPAN = 4 * limits.MB
LONGEST_LINE = limits.PAYLOAD
MOST_WORKERS = 8  # more would only wait for the replay
_BUFFER = limits.MB // 4
_DAMAGE = (msgspec.DecodeError, UnicodeError, RecursionError)
_FIRST_LINES = 5  # searched for an undamaged line that identifies the host
_OWN_TURN = ("said", "worked")
_REMEMBERED = 10_000  # cached classifications
_ABOVE_LAST_LINE = re.compile(r".*(?=stoprule)", re.DOTALL | re.IGNORECASE)
_OFFER = re.compile(r"\b(?:want|like) me to\b.*\?", re.IGNORECASE)


class Span(NamedTuple):
    """The lines of a file that begin from byte `start` and before byte `end`."""

    path: str
    start: int
    end: int


class Entry(msgspec.Struct, gc=False):
    line: int
    item: TranscriptItem
    report: Report | None = None  # set for a helper's report or a session's last message
    findings: list[LintFinding] = []  # set for a brief
    in_prose: Problem | None = None  # what the prose rules find in a report that ends `stoprule: clear`


@dataclass
class Excerpt:
    """What matters in a span. Lines are counted from its start."""

    span: Span
    lines: int = 0
    entries: list[Entry] = field(default_factory=list)
    usage: dict[str, tuple[int, int]] = field(default_factory=dict)  # the tokens in and out of each model call
    bad_lines: int = 0
    first_bad_line: int = 0
    error: str | None = None


class Judge:
    def __init__(self, settings: Settings, since: float) -> None:
        self.settings, self.since = settings, since
        self._readings: dict[int, Report] = {}

    def read(self, span: Span) -> Excerpt:
        excerpt = Excerpt(span)
        try:
            self._decode(excerpt)
        except OSError as error:
            excerpt.error = error.strerror
        self._judge(excerpt.entries)
        return excerpt

    def _decode(self, excerpt: Excerpt) -> None:
        entries, usage, since = excerpt.entries, excerpt.usage, self.since
        reader, lines = _open(excerpt.span)
        for number, line in enumerate(lines, 1):
            excerpt.lines = number
            if (items := _attempt(reader, line)) is None:
                if not (line and line.isspace()):
                    excerpt.bad_lines += 1
                    excerpt.first_bad_line = excerpt.first_bad_line or number
                continue
            for item in items:
                is_in_period = not since or (seconds(item.time) or since) >= since  # what has no time is kept
                if isinstance(item, TokenUsage):
                    if is_in_period and usage.setdefault(item.call, tokens := (item.input, item.output)) != tokens:
                        usage[item.call] = max(usage[item.call][0], item.input), max(usage[item.call][1], item.output)
                elif item.kind in _OWN_TURN and entries and entries[-1].item.kind in _OWN_TURN:
                    entries[-1].line, entries[-1].item = number, item  # the coordinator went on
                elif is_in_period:
                    entries.append(Entry(number, item))

    def _judge(self, entries: list[Entry]) -> None:
        may_be_last = True
        for entry in reversed(entries):
            item = entry.item
            if item.kind == "report" and item.text.strip():
                entry.report = self._reading(item.text)
                entry.in_prose = self._in_prose(item.text, entry.report)
            elif item.kind == "delegating":
                entry.findings = check(item.text)
            elif item.kind == "said" and may_be_last:
                report = self._reading(item.text)
                entry.report = replace(report, problems=[each for each in report.problems if not _is_offer(each)])
            may_be_last = item.kind == "prompt" or (may_be_last and item.kind not in _OWN_TURN)

    def _in_prose(self, text: str, report: Report) -> Problem | None:
        is_clear = report.declared and not (report.problems or report.fixed)
        if not (is_clear and (prose := _ABOVE_LAST_LINE.match(text))):
            return None
        return next((each for each in self._reading(prose[0]).problems if not each.declared), None)

    def _reading(self, text: str) -> Report:
        """Resumed sessions repeat their history, and the detector costs far more than the decoding."""
        if (key := hash(text)) not in self._readings:
            if len(self._readings) == _REMEMBERED:
                self._readings.clear()
            self._readings[key] = replace(read_problems(text, self.settings), text="")
        return self._readings[key]


def _is_offer(problem: Problem) -> bool:
    """A turn that ends by offering more, even a deploy, has finished what it was asked to do."""
    return problem.verdict == "true_hold" and not problem.declared and bool(_OFFER.search(problem.evidence))


def own_folders() -> list[str]:
    return [*claude.folders(), *codex.folders()]


def excerpts(transcripts: dict[str, int], judge: Judge) -> Iterator[Excerpt]:
    """The excerpts of these files, which are given with their sizes, in order."""
    batches = list(_batches(transcripts))
    workers = min(MOST_WORKERS, os.cpu_count() or 1, len(batches) // 2)
    if workers < 2:
        yield from (judge.read(span) for batch in batches for span in batch)
        return
    from concurrent.futures import Future, ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=_begin, initargs=(judge,)) as pool:
        ahead: deque[Future[list[Excerpt]]] = deque()  # `map` would let finished work pile up without limit
        for batch in batches:
            ahead.append(pool.submit(_read, batch))
            if len(ahead) > 2 * workers:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


_judge: Judge  # each worker's own


def _begin(judge: Judge) -> None:
    global _judge
    _judge = judge
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _read(batch: list[Span]) -> list[Excerpt]:
    return [_judge.read(span) for span in batch]


def seconds(time: str) -> float | None:
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OverflowError):
        return None


def _open(span: Span) -> tuple[Reader, Iterator[bytes | None]]:
    """A span's lines and their reader. A small file is opened only once."""
    lines = _lines(span)
    if span.start:
        return _reader(islice(_lines(Span(span.path, 0, SPAN)), _FIRST_LINES)), lines
    first = list(islice(lines, _FIRST_LINES))
    return _reader(first), chain(first, lines)


def _reader(first_lines: Iterable[bytes | None]) -> Reader:
    """The first undamaged line of a transcript shows which host wrote it."""
    for line in first_lines:
        if reader := _attempt(lambda line: codex.reader_for(line) or claude.read, line):
            return reader
    return claude.read


def _attempt(read: Callable[[bytes], T], line: bytes | None) -> T | None:
    """None if the line is damaged."""
    if line is None:
        return None
    try:
        if not line.isascii():
            line.decode()  # msgspec does not check the bytes of a field that it skips
        return read(line)
    except UnicodeError:
        return None
    except _DAMAGE:
        pass
    try:
        # JavaScript writes half an emoji where it cuts a string short, and Windows editors add a byte order mark.
        return read(re.sub(rb"\\u[dD][89a-fA-F]\w\w", rb"\\ufffd", line.removeprefix(codecs.BOM_UTF8)))
    except _DAMAGE:
        return None


def _batches(transcripts: dict[str, int]) -> Iterator[list[Span]]:
    """Batches of similar size: a part of a large file, or many small files."""
    batch: list[Span] = []
    size = 0
    for path, end in transcripts.items():
        for start in range(0, end or 1, SPAN):
            batch.append(Span(path, start, min(start + SPAN, end)))
            size += batch[-1].end - start
            if size >= SPAN:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _lines(span: Span) -> Iterator[bytes | None]:
    """None stands for a line that is too long to read."""
    with open(span.path, "rb", buffering=_BUFFER) as file:
        position = span.start
        if position:
            file.seek(position - 1)
            position = _skip_line(file, span.end)
        while position < span.end and (line := file.readline(LONGEST_LINE)):
            if len(line) < LONGEST_LINE or line.endswith(b"\n"):
                position += len(line)
                yield line
            else:
                position = _skip_line(file, span.end)
                yield None


def _skip_line(file: BinaryIO, end: int) -> int:
    while file.tell() < end and (piece := file.readline(_BUFFER)) and not piece.endswith(b"\n"):
        pass
    return file.tell()
