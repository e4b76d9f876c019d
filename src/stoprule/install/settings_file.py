"""Edits our entries in a host's JSON settings. The file's link, mode, layout and other content stay as they are."""

from __future__ import annotations

import codecs
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from stoprule import limits
from stoprule.errors import BadInput, Refusal
from stoprule.hosts.registration import Setup, without_comments
from stoprule.install.guard import SIGNATURE
from stoprule.system import textfile

Entries = dict[str, list[dict[str, Any]]]  # by event


class SettingsFile:
    def __init__(self, path: str, host: Setup) -> None:
        self.path, self.host = path, host
        self.text = textfile.read(path, limits.SETTINGS) if os.path.exists(path) else ""
        plain = without_comments(self.text) if host.takes_comments else self.text
        self.has_comments = plain != self.text
        try:
            self.data = json.loads(
                plain if plain.strip() else json.dumps(host.blank), object_pairs_hook=self._without_repeats
            )
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise BadInput(f"{path} is not valid JSON at {where} ({error.msg}); correct it and try again.") from None
        hooks = self.data.get("hooks", {}) if isinstance(self.data, dict) else None
        if not isinstance(hooks, dict):
            raise BadInput(f"{path} must be a JSON object, and so must its `hooks`; correct it and try again.")

    def ours(self) -> Entries:
        found = {
            event: [part for entry in entries if (part := _part(entry, ours=True))] for event, entries in self._lists()
        }
        return {event: entries for event, entries in found.items() if entries}

    def places(self) -> list[tuple[str, int, int]]:
        """The event, group and number of each of our hooks that is in a group."""
        groups = [(event, at, group) for event, entries in self._lists() for at, group in enumerate(entries)]
        return [(event, at, n) for event, at, group in groups for n, hook in enumerate(_hooks(group)) if _is_ours(hook)]

    def check(self, wanted: Entries) -> None:
        """Raise the refusal that `set_ours` would, without writing."""
        if self.ours() == wanted:
            return
        for event in wanted:
            if not isinstance(self.data.get("hooks", {}).get(event, []), list):
                raise BadInput(f"{self.path}: `hooks.{event}` must be a list; correct it and try again.")
        scope = "" if self.path == self.host.settings_file(None) else " --project"
        by_hand = f"`stoprule install --host {self.host.name}{scope} --print` shows the entries"
        if self.has_comments:
            raise BadInput(f"{self.path} has comments, which saving would lose; edit it yourself ({by_hand}).")
        target = Path(self.path).resolve()
        folder = next(folder for folder in target.parents if folder.exists())
        for path in (target, folder):
            # The mode is checked too, since `os.access` lets root write anything.
            if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise Refusal(f"{path} is read-only; make it writable, or edit the settings' source ({by_hand}).")

    def set_ours(self, wanted: Entries) -> bool:
        """Make these our only entries. Returns whether that changed the file."""
        self.check(wanted)
        present = self.ours()
        if present == wanted:
            return False
        hooks = self.data.setdefault("hooks", {})
        for event in dict.fromkeys([*wanted, *present]):
            if present.get(event) != wanted.get(event):
                theirs = [part for entry in hooks.get(event, []) if (part := _part(entry, ours=False)) is not None]
                hooks[event] = theirs + wanted.get(event, [])
                if not hooks[event]:
                    del hooks[event]
        if not hooks:
            del self.data["hooks"]
        if self.host.blank and self.data == self.host.blank and not os.path.islink(self.path):
            os.unlink(self.path)
        else:
            self._write()
        return True

    def _lists(self) -> list[tuple[str, list[Any]]]:
        return [(event, entries) for event, entries in self.data.get("hooks", {}).items() if isinstance(entries, list)]

    def _write(self) -> None:
        target = Path(self.path).resolve()
        old = target.read_bytes() if target.exists() else b""
        indent = found[1] if (found := re.search(r'^([ \t]+)"', self.text, re.M)) else "  "
        text = json.dumps(self.data, indent=indent, ensure_ascii=False) + ("" if self.text.endswith("}") else "\n")
        encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f"{target.name}.{os.getpid()}.tmp")
        try:
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            draft.write_text(text, encoding, "backslashreplace", newline="\r\n" if b"\r\n" in old else "\n")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _without_repeats(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise BadInput(f"{self.path} has the key `{key}` twice, and saving it would lose one; merge them.")
            found[key] = value
        return found


def _part(entry: Any, ours: bool) -> Any:
    """Our part of an entry, or the rest. An entry is one hook, or a group in which a user may have put both kinds."""
    if not _hooks(entry):
        return entry if _is_ours(entry) == ours else None
    hooks = [hook for hook in entry["hooks"] if _is_ours(hook) == ours]
    return {**entry, "hooks": hooks} if hooks else None


def _hooks(entry: Any) -> list[Any]:
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else []


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and any(SIGNATURE in value for value in hook.values() if isinstance(value, str))
