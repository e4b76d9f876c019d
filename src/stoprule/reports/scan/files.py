"""Finds transcripts, and reads any part of one in bounded memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from stoprule import limits
from stoprule.errors import BadInput
from stoprule.hosts.claude import transcript as claude
from stoprule.hosts.codex import transcript as codex
from stoprule.reports.folders import walk

SPAN = 4 * limits.MB
LONGEST_LINE = limits.PAYLOAD
_BUFFER = limits.MB // 4


class Span(NamedTuple):
    """The lines of a file that begin from byte `start` and before byte `end`."""

    path: str
    start: int
    end: int


def own_folders() -> list[str]:
    return [*claude.folders(), *codex.folders()]


def find(paths: Iterable[str], since: float) -> list[Span]:
    """Each transcript once, oldest first, so that an original comes before its copies."""
    found = {}
    for path in paths:
        for file in _under(path):
            stat = os.stat(file)
            if stat.st_mtime >= since:
                found[stat.st_dev, stat.st_ino] = stat.st_mtime, file, stat.st_size
    return [Span(file, 0, size) for _, file, size in sorted(found.values())]


def _under(path: str) -> list[str]:
    if os.path.isfile(path):
        return [path]
    if not os.path.isdir(path):
        raise BadInput(f"{path} is not a file or a folder; name a transcript, or a folder that holds some.")
    named = (os.path.join(folder, name) for folder, _, names in walk(path) for name in names)
    return [file for file in named if file.endswith(".jsonl") and os.path.isfile(file)]


def batches(files: Iterable[Span]) -> Iterator[list[Span]]:
    """Shares of work of about one size: a part of a large file, or many small files."""
    batch: list[Span] = []
    size = 0
    for file in files:
        for start in range(0, file.end or 1, SPAN):
            batch.append(Span(file.path, start, min(start + SPAN, file.end)))
            size += batch[-1].end - start
            if size >= SPAN:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def lines(span: Span) -> Iterator[bytes | None]:
    """None stands for a line that is too long to hold."""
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
