"""Reads and checks one config file. A refusal names the file, the key and the fix."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from typing import Any

from stoprule import limits
from stoprule.config.schema import KEYS, is_ntfy
from stoprule.errors import BadInput
from stoprule.system import paths, textfile
from stoprule.system.timed_search import pattern_fault

# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(r"(?m)(?:^|[{,])[ \t\[]*+(?:" + _KEY_PART + r"[ \t]*+\.[ \t]*+){32}")


def read_file(path: str) -> dict[str, Any]:
    text = textfile.read_regular(path, limits.CONFIG)
    too_deep = f"{path} is nested far deeper than any setting; flatten it."
    if _DEEP_KEY.search(text):
        raise BadInput(too_deep)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise BadInput(too_deep) from None
    except ValueError as error:
        raise BadInput(f"{path} is not valid TOML: {error}; correct that line.") from None
    try:
        _check_table(document, "")
        _check_detector(document.get("detector", {}))
        _check_reply(document.get("notify", {}))
        _check_phases(document.get("phases", []), list(document.get("checks", {})))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return document


def read_users_table(name: str) -> dict[str, Any]:
    """A table of the user's file that may contain secrets, and so is not in the cached Settings."""
    return dict(read_file(path).get(name, {})) if os.path.exists(path := paths.user_config()) else {}


def read_settings(path: str, is_users: bool) -> dict[str, Any]:
    """The file's values, keyed by the field names of Settings."""
    document = read_file(path)
    if "notify" in document:
        if not is_users:
            raise BadInput(f"{path}: `notify` is each user's own setting; move it to {paths.user_config()}.")
        notify = document.pop("notify")
        document["notifies"] = bool(notify.get("urls") or notify.get("command"))
        document |= {key: notify[key] for key in ("silence_minutes",) if key in notify}
    if "team" in document:
        if not is_users:
            raise BadInput(f"{path}: `team` is each user's own setting; move it to {paths.user_config()}.")
        document["has_team_url"] = "url" in document.pop("team")
    if document.pop("hosts", None) is not None and not is_users:
        raise BadInput(f"{path}: `hosts` is each user's own setting; move it to {paths.user_config()}.")
    detector = document.pop("detector", {})
    return {**document, "rules_off": detector.get("off", []), "rules": detector.get("rules", [])}


def _check_table(table: dict[str, Any], prefix: str) -> None:
    known = _names_under(prefix)
    for name, value in table.items():
        key = prefix + ("*" if "*" in known else name)
        shown = (prefix + name).replace("[]", "")
        # TOML puts a key in the last [table] above it. A check or a service may be called "setup", though.
        if prefix and name in KEYS and KEYS[name].accepts(value) and (name, "*" in known) != ("setup", True):
            raise BadInput(f"`{name}` stands inside `{shown.rpartition('.')[0]}`; move it above the first [table].")
        if key in KEYS:
            if not KEYS[key].accepts(value):
                raise BadInput(f"`{shown}` must be {KEYS[key].takes}; change its value.")
        elif _names_under(key + "."):
            if not isinstance(value, dict):
                raise BadInput(f"`{shown}` must be a table; put its keys under a line [{shown}].")
            _check_table(value, key + ".")
        elif fields := _names_under(key + "[]."):
            required = [field for field in fields if not KEYS[f"{key}[].{field}"].optional]
            if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
                raise BadInput(f"`{shown}` must be a list of tables; start each with a line [[{shown}]].")
            for entry in value:
                _check_table(entry, key + "[].")
                if missing := [field for field in required if field not in entry]:
                    raise BadInput(f"an entry of `{shown}` has no `{missing[0]}`; add one.")
        else:
            raise BadInput(f"`{shown}` is not a setting; {_instead(name, known)}.")


def _check_detector(detector: dict[str, Any]) -> None:
    for rule in detector.get("rules", []):
        if fault := pattern_fault(rule["pattern"]):
            raise BadInput(f"the `pattern` of detector rule `{rule['name']}` is refused: {fault}; rewrite it.")


def _check_reply(notify: dict[str, Any]) -> None:
    topic = notify.get("reply", "").strip().rstrip("/").rpartition("/")[2]
    if topic and any(topic in re.split(r"[/@?&=,]", url.strip())[1:] for url in notify.get("urls", []) if is_ntfy(url)):
        raise BadInput("`notify.reply` is a topic of `notify.urls`, so a code would answer itself; use another topic.")


def _check_phases(phases: list[dict[str, Any]], checks: list[str]) -> None:
    names = [phase["name"] for phase in phases]
    for phase in phases:
        if names.count(phase["name"]) > 1:
            raise BadInput(f"`phases` has `{phase['name']}` twice; rename or remove one.")
        for name in phase.get("checks", []):
            if name not in checks:
                fix = _instead(name, checks) if checks else "add it there"
                raise BadInput(f"phase `{phase['name']}` lists `{name}`, which is not under [checks]; {fix}.")


def _names_under(prefix: str) -> list[str]:
    rests = (key.removeprefix(prefix) for key in KEYS if key.startswith(prefix))
    return list(dict.fromkeys(rest.partition(".")[0].removesuffix("[]") for rest in rests))


def _instead(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"write `{close[0]}`" if close else "use one of " + ", ".join(known)
