"""Reads many committed files through one git process."""

from __future__ import annotations

import os
import subprocess

from stoprule.system import git


class Objects:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[tuple[str, str], tuple[bytes, bytes]] = {}

    def __enter__(self) -> Objects:
        argv, pipe = ["git", "-C", self._root, "cat-file", "--batch"], subprocess.PIPE
        self._git = subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=git.environment(), bufsize=-1
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._git.communicate()

    def has(self, commit: str, path: str) -> bool:
        """Whether a file or folder is there."""
        return path == "." or bool(self._object(commit, path)[0])

    def text(self, commit: str, path: str) -> str | None:
        kind, data = self._object(commit, path)
        return os.fsdecode(data) if kind == b"blob" else None

    def _object(self, commit: str, path: str) -> tuple[bytes, bytes]:
        assert self._git.stdin and self._git.stdout
        if (commit, path) not in self._read and "\n" not in path:
            self._git.stdin.write(os.fsencode(f"{commit}:{path}\n"))
            self._git.stdin.flush()
            if not (header := self._git.stdout.readline().split()):
                raise git.GitFailed(f"git cannot read {path} in {self._root}; run `git fsck` there to see why.")
            found = header[-1].isdigit()
            self._read[commit, path] = (
                (header[1], self._git.stdout.read(int(header[2]) + 1)[:-1]) if found else (b"", b"")
            )
        return self._read.get((commit, path), (b"", b""))
