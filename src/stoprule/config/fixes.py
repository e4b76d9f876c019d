"""Adds a known fix to a project's config. It only appends, so comments and layout stay as they are."""

import json
import tomllib
from pathlib import Path

from stoprule.config.read import read_file
from stoprule.errors import Refusal
from stoprule.system import paths


def add(folder: str, when: str, fix: str) -> str:
    """Returns the path of the file."""
    path, entry = Path(folder, paths.PROJECT_CONFIG), {"when": when, "fix": fix}
    if path.is_symlink() and not path.resolve().is_relative_to(folder):
        raise Refusal(f"{path} is a link to a file outside the project; add the fix there by hand.")
    if path.exists() and entry in read_file(str(path)).get("fixes", []):
        return str(path)
    old = path.read_bytes() if path.exists() else b""
    lines = ["[[fixes]]", *(f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in entry.items()), ""]
    gap = [""] * (2 - old.endswith(b"\n")) if old else []
    new = ("\r\n" if b"\r\n" in old else "\n").join(gap + lines).encode()
    try:
        tomllib.loads((old + new).decode("utf-8-sig"))
    except tomllib.TOMLDecodeError:
        raise Refusal(f"{path} has `fixes` as one list in brackets; rewrite it as [[fixes]] tables first.") from None
    with path.open("ab") as file:
        file.write(new)
    return str(path)
