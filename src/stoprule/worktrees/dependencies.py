"""Carries what was installed in one worktree, or in the checkout, to the others.

Ignored folders are compared in pieces. A piece is a whole npm or Python package, or else a single file.
"""

import contextlib
import glob
import json
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stoprule.system import paths
from stoprule.worktrees import files, ignored
from stoprule.worktrees.relocate import Move

OFFERS = "offers"
MOST_BYTES = 200_000_000  # carried in one run from folders that are not known to contain dependencies
_MARKS = ("package.json", "__init__.py", "RECORD")  # an installer rewrites these with their package
_CACHES = ("__pycache__", ".cache", ".vite", ".vite-temp")
_TEN_YEARS = 10 * 365 * 86400 * 10**9


class Piece(NamedTuple):
    stamp: str  # changes when the piece does
    is_dependency: bool


def scan(root: str, entries: list[str]) -> dict[str, Piece]:
    """The pieces of these ignored files and folders, without build outputs and caches."""
    kinds = {entry: ignored.kind(root, entry) for entry in entries}
    return {
        name: Piece(f"{found.st_ctime_ns}:{found.st_size}", kind == "dependency")
        for entry, kind in kinds.items()
        if kind != "output"
        for name, found in _pieces(root, entry)
    }


def changed(before: dict[str, str], now: dict[str, Piece]) -> dict[str, Piece]:
    return {name: piece for name, piece in now.items() if before.get(name) != piece.stamp}


def put(source: str, move: Move, name: str, is_dependency: bool, overwrite: bool) -> None:
    """Bring a piece into the worktree `move.new`.

    A dependency gets today's date, so that `make` rebuilds what uses it. Anything else may have been built from other
    sources, so it gets a date before that of any source.
    """
    there = [f"{move.new}/{name}"] * os.path.lexists(f"{move.new}/{name}")
    if name.endswith(".dist-info"):
        there = glob.glob(f"{glob.escape(move.new + '/' + name.rpartition('-')[0].rpartition('-')[0])}-*.dist-info")
    if overwrite or not there:
        copier = files.Copier(source, move.new, move, lambda date: time.time_ns() if is_dependency else _older(date))
        copier.replace(name)
        for other_version in set(there) - {f"{move.new}/{name}"}:
            files.remove(other_version)


class OfferedPiece(NamedTuple):
    number: int
    root: str  # of the worktree that it came from
    is_dependency: bool
    size: int  # 0 for a dependency, which has no limit


class Offers:
    """The latest copy of each piece that a run's units have installed."""

    def __init__(self, folder: str) -> None:
        self._files, self._index, self._lock = f"{folder}/{OFFERS}", f"{folder}/{OFFERS}.json", threading.Lock()
        stored = json.loads(Path(self._index).read_bytes()) if os.path.exists(self._index) else {}
        self._offers = {name: OfferedPiece(*offer) for name, offer in stored.items()}
        self.latest = max((offer.number for offer in self._offers.values()), default=0)

    def add(self, root: str, pieces: dict[str, Piece]) -> None:
        with self._lock:
            copier = files.Copier(root, self._files, None, int)
            room = MOST_BYTES - sum(offer.size for offer in self._offers.values())
            for name, piece in sorted(pieces.items()):
                if (size := 0 if piece.is_dependency else files.size(f"{root}/{name}")) <= room:
                    room -= size
                    copier.replace(name)
                    self._offers[name] = OfferedPiece(self.latest + 1, root, piece.is_dependency, size)
            paths.write_whole(self._index, json.dumps(self._offers))
            self.latest += 1

    def clear(self) -> None:
        files.remove(self._index)
        files.remove(self._files)
        self._offers = {}

    def bring(self, root: str, after: int, keep: set[str] | None) -> int:
        """Bring the offers after this number, and return the last. Names in `keep` (None: all) are not overwritten."""
        with self._lock:
            for name, offer in sorted(self._offers.items(), key=lambda each: (each[1].number, each[0])):
                if offer.number > after:
                    overwrite = offer.is_dependency and offer.root != root and keep is not None and name not in keep
                    put(self._files, Move(offer.root, root), name, offer.is_dependency, overwrite)
            return self.latest


def _pieces(root: str, name: str) -> Iterator[tuple[str, os.stat_result]]:
    path = f"{root}/{name}"
    with contextlib.suppress(OSError):
        if os.path.islink(path) or not os.path.isdir(path):
            yield name, os.lstat(path)
            return
        if not files.PACKAGE_FOLDERS.isdisjoint(name.split("/")[:-1]):
            for mark in _MARKS:
                if os.path.exists(f"{path}/{mark}"):
                    yield name, os.stat(f"{path}/{mark}")
                    yield from _pieces(root, f"{name}/node_modules")
                    return
        if not os.path.isfile(f"{path}/.git"):
            for child in os.listdir(path):
                if child not in _CACHES:
                    yield from _pieces(root, f"{name}/{child}")


def _older(date: int) -> int:
    return max(date - _TEN_YEARS, _TEN_YEARS * 2)  # a zip file cannot store a date before 1980
