"""Spreads the reading over the cores, and hands the excerpts back in order."""

from __future__ import annotations

import os
import signal
from collections import deque
from collections.abc import Iterator

from stoprule.reports.scan import files
from stoprule.reports.scan.reading import Excerpt, Judge

MOST = 8  # more would only wait for the replay

_judge: Judge  # each worker's own


def excerpts(transcripts: list[files.Span], judge: Judge) -> Iterator[Excerpt]:
    batches = list(files.batches(transcripts))
    workers = min(MOST, os.cpu_count() or 1, len(batches) // 2)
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


def _begin(judge: Judge) -> None:
    global _judge
    _judge = judge
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _read(batch: list[files.Span]) -> list[Excerpt]:
    return [_judge.read(span) for span in batch]
