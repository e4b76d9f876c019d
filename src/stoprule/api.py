"""What programs may import. Everything else in the package can change from one release to the next."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from stoprule import hosts
from stoprule.config import settings
from stoprule.detect.findings import Judgement, Kind
from stoprule.hook import main as entry
from stoprule.install import guard
from stoprule.install.site import Site
from stoprule.service import outbox, reading
from stoprule.service.status import catch_up, status_of
from stoprule.service.views import BlockerView, QuestionView, RunView, StatusView
from stoprule.store.db import Store
from stoprule.system import git

__all__ = ["BlockerView", "Classification", "QuestionView", "RunView", "StatusView"]
__all__ += ["classify", "claude_settings", "hook", "status"]


@dataclass(frozen=True)
class Classification:
    """The fields of `stoprule classify --json`. The first four describe the gravest blocker."""

    verdict: Judgement
    kind: Kind | None
    rule: str | None
    evidence: str | None
    declared: bool
    blockers: list[dict[str, str]]


def classify(text: str) -> Classification:
    """What the built-in rules make of a helper's report. It reads no config, and stores nothing."""
    fields: dict[str, Any] = reading.summary(text, settings.Settings())
    return Classification(**fields)


def status(folder: str | os.PathLike[str] = ".") -> StatusView:
    """The runs, blockers and questions of the project at `folder`, as `stoprule status --json` gives them."""
    with closing(Store()) as store:
        catch_up(store)
        outbox.wake_notifier(store)
        return status_of(store, git.locate(os.fspath(folder)).project)


def hook(event: Mapping[str, Any], host: str = "claude") -> dict[str, Any]:
    """Handle one of a host's hook payloads, and return the host's answer. On any fault that is `{}`, and logged."""
    try:
        return {} if settings.switched_off() else entry.answer(host, dict(event))
    except Exception as error:
        entry.record_fault(error)
        return {}


def claude_settings() -> str:
    """stoprule's hooks, as the value of `ClaudeAgentOptions(settings=...)` or of `claude --settings`."""
    if not guard.is_current():
        guard.write()
    return json.dumps({"hooks": Site(hosts.setup("claude")).entries(via="api")})
