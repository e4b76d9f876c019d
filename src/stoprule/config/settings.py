"""The settings in force in a checkout."""

from __future__ import annotations

import os

from stoprule import __version__
from stoprule.core.records import Resource, UnitKind
from stoprule.light import json
from stoprule.record import Any, Record, replace
from stoprule.system import paths

_CACHE = "settings-cache.json"
_CACHED_FILES = 32


class Settings(Record):
    mode: str = "enforce"
    checks: dict[str, str] = {}
    phases: list[dict[str, Any]] = []
    commit: bool = True
    ignore_progress: list[str] = []
    check_minutes: float = 10
    checks_in_hook: bool = True
    budget: dict[Resource, float] = {"minutes": 720, "starts": 200, "dollars": 50, "reruns": 6}
    unit: UnitKind = "item"
    keep_going: bool = False
    wait_for_answers: str = ""
    idle_timeout: str = "20m"
    max_unit_sessions: int = 10
    max_unit_dollars: float = 0  # 0 leaves it to the budget
    jobs: int = 1
    merge: bool = True
    in_place: bool = False
    setup: str = ""
    services: dict[str, str] = {}
    landing_checks: list[str] = []
    tests: list[str] = []
    keep_logs: bool = True
    backoff_seconds: float = 5
    backoff_hours: float = 12
    rules_off: list[str] = []
    rules: list[dict[str, str]] = []
    fixes: list[dict[str, str]] = []
    silence_minutes: float = 60
    notifies: bool = False  # the URLs are read at delivery, so that no secret is copied into the cache
    has_team_url: bool = False

    @property
    def shares(self) -> bool:
        return self.has_team_url or bool(os.environ.get(paths.TEAM_URL, "").strip())

    @property
    def needs_notifier(self) -> bool:
        return self.notifies or self.shares

    @property
    def off(self) -> bool:
        return self.mode == "off"


def switched_off() -> bool:
    return os.environ.get("STOPRULE_OFF", "").lower() not in ("", "0", "false", "no")


def load(folder: str | None = None, read_only: bool = False) -> Settings:
    """`folder` is a checkout's `config_folder`.

    A later file replaces a single value and the phases, and adds to a table or any other list.
    """
    settings = Settings()
    users = _layer(paths.user_config(), is_users=True, read_only=read_only)
    projects = _layer(os.path.join(folder, paths.PROJECT_CONFIG), is_users=False, read_only=read_only) if folder else {}
    for layer in (users, projects, _binding(users, projects)):
        for key, value in layer.items():
            earlier = getattr(settings, key)
            if isinstance(value, dict):
                value = earlier | value
            elif isinstance(value, list) and key != "phases":
                value = earlier + value
            changes: dict[str, Any] = {key: value}
            settings = replace(settings, **changes)
    return settings


def _binding(users: dict[str, Any], projects: dict[str, Any]) -> dict[str, Any]:
    """The user's settings that a project cannot override, since its file comes with any cloned repository."""
    binding: dict[str, Any] = {
        key: no for key, no in (("mode", "off"), ("checks_in_hook", False)) if users.get(key) == no
    }
    if dollars := users.get("budget", {}).get("dollars"):
        binding["budget"] = {"dollars": min(dollars, projects.get("budget", {}).get("dollars", dollars))}
    return binding


def _layer(path: str, is_users: bool, read_only: bool) -> dict[str, Any]:
    """One file's settings. They are cached, because loading the TOML parser takes longer than a whole held stop."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    stamp = f"{__version__} {stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"
    try:
        with open(paths.state(_CACHE), "rb") as file:
            cache = json.loads(file.read())
    except (OSError, ValueError):
        cache = {}
    if path not in cache or cache[path]["stamp"] != stamp:
        from stoprule.config.read import read_settings

        cache = dict(list(cache.items())[-_CACHED_FILES:])
        cache[path] = {"stamp": stamp, "values": read_settings(path, is_users)}
        try:
            if not read_only:
                paths.write_whole(paths.state(_CACHE), json.dumps(cache))
        except OSError:
            pass  # a state folder that is missing or read-only costs only speed here
    return dict(cache[path]["values"])
