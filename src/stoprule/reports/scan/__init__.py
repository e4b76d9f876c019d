"""Replays transcripts through the hook's detector and rules.

`reading` classifies their text, `replay` follows each session, `tally` counts what is new, and `outline` words it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import groupby

from stoprule.reports.scan.reading import Excerpt
from stoprule.reports.scan.replay import Replay
from stoprule.reports.scan.tally import Tally
from stoprule.store.scan import Json, ScanTables


def summarise(excerpts: Iterable[Excerpt], limit: int, advance: Callable[[int], object]) -> Json:
    """What `--json` prints. `limit` bounds the lists but not the counts. `advance` is called with the bytes read."""
    counts = Counter(transcripts=0, sessions=0, bytes=0, unreadable_lines=0, unreadable_files=0)
    damaged: list[Json] = []
    with closing(ScanTables()) as tables:
        tally = Tally(tables)
        for path, parts in groupby(excerpts, lambda excerpt: excerpt.span.path):
            replay, is_session = Replay(path, tally), False
            damage: Json = {"file": path, "line": None, "lines": 0, "error": None}
            for part in parts:
                if part.bad_lines and not damage["line"]:
                    damage["line"] = replay.lines + part.first_bad_line
                damage.update(lines=damage["lines"] + part.bad_lines, error=damage["error"] or part.error)
                is_session = is_session or bool(part.entries)
                replay.follow(part)
                tally.add_usage(part.usage)
                counts["bytes"] += part.span.end - part.span.start
                advance(part.span.end - part.span.start)
            replay.end()
            counts.update(transcripts=1, sessions=int(is_session))
            counts.update(unreadable_lines=damage["lines"], unreadable_files=int(bool(damage["error"])))
            if (damage["lines"] or damage["error"]) and len(damaged) < limit:
                damaged.append(damage)
        return {**counts, **tally.findings(limit), "unreadable": damaged}
