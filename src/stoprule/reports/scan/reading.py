"""Decodes one span of a transcript and runs the detector over it. This is nearly all the work of a scan."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import TypeVar

import msgspec

from stoprule.config.settings import Settings
from stoprule.core.model import Reading
from stoprule.hosts.claude import transcript as claude
from stoprule.hosts.codex import transcript as codex
from stoprule.hosts.transcript import Item, Reader, Usage
from stoprule.reports.lint.check import Finding, check
from stoprule.reports.scan import files
from stoprule.trap import reading as trap

T = TypeVar("T")
_DAMAGE = (msgspec.DecodeError, UnicodeError, RecursionError)
_REMEMBERED = 10_000  # readings


class Entry(msgspec.Struct, gc=False):
    line: int
    item: Item
    reading: Reading | None = None  # of a report or a last message
    findings: list[Finding] = []  # in a brief


@dataclass
class Excerpt:
    """What matters in a span. Lines are counted from its start."""

    span: files.Span
    lines: int = 0
    entries: list[Entry] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)
    bad_lines: int = 0
    first_bad_line: int = 0
    error: str | None = None


class Judge:
    def __init__(self, settings: Settings, since: float) -> None:
        self.settings, self.since = settings, since
        self._readings: dict[int, Reading] = {}

    def read(self, span: files.Span) -> Excerpt:
        excerpt = Excerpt(span)
        try:
            self._decode(excerpt, _reader(span.path))
        except OSError as error:
            excerpt.error = error.strerror
        self._judge(excerpt.entries)
        return excerpt

    def _decode(self, excerpt: Excerpt, reader: Reader) -> None:
        entries, usage = excerpt.entries, excerpt.usage
        for line in files.lines(excerpt.span):
            excerpt.lines += 1
            items = _attempt(reader, line)
            if items is None and not (line and line.isspace()):
                excerpt.bad_lines += 1
                excerpt.first_bad_line = excerpt.first_bad_line or excerpt.lines
            for item in items or ():
                if isinstance(item, Usage):
                    if is_since(item.time, self.since):
                        usage.append(item)
                elif item.kind in ("said", "worked") and entries and entries[-1].item.kind in ("said", "worked"):
                    entries[-1] = Entry(excerpt.lines, item)  # the coordinator went on
                elif is_since(item.time, self.since):
                    entries.append(Entry(excerpt.lines, item))

    def _judge(self, entries: list[Entry]) -> None:
        may_be_last = True
        for entry in reversed(entries):
            item = entry.item
            if item.kind == "report" and item.text.strip():
                entry.reading, item.text = self._reading(item.text), ""
            elif item.kind == "delegating":
                entry.findings, item.text = check(item.text), ""
            elif item.kind == "said" and may_be_last:
                entry.reading = self._reading(item.text)
            may_be_last = item.kind == "prompt" or (may_be_last and item.kind not in ("said", "worked"))

    def _reading(self, text: str) -> Reading:
        """Resumed sessions repeat their history, and the detector costs far more than the decoding."""
        if (key := hash(text)) not in self._readings:
            if len(self._readings) == _REMEMBERED:
                self._readings.clear()
            self._readings[key] = trap.read(text, self.settings)
            self._readings[key].text = ""
        return self._readings[key]


def seconds(time: str) -> float | None:
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OverflowError):
        return None


def is_since(time: str, since: float) -> bool:
    """What has no time is kept."""
    return not since or (seconds(time) or since) >= since


def _reader(path: str) -> Reader:
    """The first sound line tells whose transcript this is."""
    for line in islice(files.lines(files.Span(path, 0, files.SPAN)), 5):
        if reader := _attempt(lambda line: codex.reader_for(line) or claude.read, line):
            return reader
    return claude.read


def _attempt(read: Callable[[bytes], T], line: bytes | None) -> T | None:
    """None if the line is damaged."""
    if line is None:
        return None
    try:
        if not line.isascii():
            line.decode()  # the decoder does not check the bytes of a field that it passes over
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
