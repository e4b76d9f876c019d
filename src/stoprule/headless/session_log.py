"""A session's log, for a person to read. Each entry is a line with its time and kind, and then its text, indented."""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Iterable

from stoprule.detect.redact import safe
from stoprule.hosts.launch import Entry

SIZE = 1024 * 1024  # bytes; past this the middle goes
CUT = "[… the middle of this log is left out …]"
_STREAMS = ("printed", "stderr")  # these come a few lines at a time, and continue under one heading
_OUTPUT = 2000  # characters kept of the end of a command's output
_TEXT = 40_000  # characters kept of any other entry
_MARGIN = 8000  # characters beyond a cut that are redacted too, since a secret may lie across it
_OPEN_KEY = r"(?s)(-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)(?:(?!-----(?:END|BEGIN) ).)*+\Z"


class SessionLog:
    """The file is opened for each entry, so there is nothing to close, and a resumed session can add to it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._kind: Entry | None = None
        self._before: dict[Entry, str] = {}

    def write_all(self, entries: Iterable[tuple[Entry, str]]) -> None:
        for kind, group in itertools.groupby(entries, key=lambda entry: entry[0]):
            texts = [text for _, text in group]
            for text in ["\n".join(texts)] if kind in _STREAMS else texts:
                self.write(kind, text)

    def write(self, kind: Entry, text: str) -> None:
        is_stream = kind in _STREAMS
        text = self._next_lines(kind, text) if is_stream else _shortened(kind, text)
        if not text.strip():
            return
        heading = "" if is_stream and kind == self._kind else f"[{time.strftime('%H:%M:%S')}] {kind}\n"
        self._kind = kind
        with contextlib.suppress(OSError):  # a log that cannot be written must not end the session
            self._append(heading + "".join(f"    {line}".rstrip() + "\n" for line in text.strip("\n").splitlines()))

    def _next_lines(self, kind: Entry, text: str) -> str:
        """A secret can begin in lines that are already written, so new lines are redacted together with those."""
        before = self._before.get(kind, "")
        whole = f"{before}{text}\n"
        key = re.search(_OPEN_KEY, whole)
        self._before[kind] = f"{key[1]}\n" if key else whole[-300:]
        clean = safe(whole)
        return clean[len(os.path.commonprefix([clean, safe(before)])) :][-_TEXT:]  # noqa: RUF071

    def _append(self, text: str) -> None:
        os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        with open(self.path, "a+b", opener=_private) as file:
            file.write(text.encode())
            if file.tell() <= SIZE:
                return
            file.seek(0)
            whole = file.read()
        start, end = whole[: SIZE // 4].rpartition(b"\n")[0], whole[-SIZE // 2 :].partition(b"\n")[2]
        with open(shorter := f"{self.path}.new", "wb", opener=_private) as file:
            file.write(b"\n".join([start.partition(f"\n{CUT}".encode())[0], CUT.encode(), end]))
        os.replace(shorter, self.path)


def _shortened(kind: Entry, text: str) -> str:
    if kind == "output":
        clean = safe(text[-_OUTPUT - _MARGIN :])
        return f"…{clean[-_OUTPUT:]}" if len(clean) > _OUTPUT else clean
    clean = safe(text[: _TEXT + _MARGIN])
    return f"{clean[:_TEXT]}…" if len(clean) > _TEXT else clean


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
