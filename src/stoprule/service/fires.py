"""Detections, and the reports whose right verdict a user has recorded."""

from __future__ import annotations

from typing import Any

from stoprule.config.settings import Settings
from stoprule.core.records import Case, Fire
from stoprule.detect.findings import Judgement
from stoprule.detect.redact import safe
from stoprule.service import apply
from stoprule.service.reading import judge
from stoprule.store.db import Store
from stoprule.text import quoted

Rows = list[dict[str, Any]]


def listing(store: Store, project: str | None) -> dict[str, Rows]:
    false = {case.fire for case in store.cases.of_project(project)}
    fires = [_fire_json(fire, fire.id in false) for fire in store.fires.of_project(project)]
    return {"fires": fires, "rules": [_rule_json(rule, fires) for rule in sorted({fire["rule"] for fire in fires})]}


def mark_false(store: Store, fire: Fire) -> None:
    with store:
        if not any(case.fire == fire.id for case in store.cases.of_project(fire.project)):
            apply(store, Case(project=fire.project, label="none", text=store.fire_texts[fire.id].text, fire=fire.id))


def keep_case(store: Store, project: str, label: Judgement, text: str) -> int:
    with store:
        apply(store, Case(project=project, label=label, text=safe(text)))
        return store.cases.last_id()


def replay(store: Store, project: str, settings: Settings) -> dict[str, Rows]:
    """What the current rules make of the project's cases and detections."""
    cases = store.cases.of_project(project)
    marked = {case.fire for case in cases}
    fires = [fire for fire in store.fires.of_project(project) if fire.id not in marked]
    return {
        "cases": [_replay(f"C{case.id}", case.label, case.text, settings) for case in cases],
        "fires": [_replay(f"F{fire.id}", fire.verdict, store.fire_texts[fire.id].text, settings) for fire in fires],
    }


def _replay(label: str, expected: str, text: str, settings: Settings) -> dict[str, Any]:
    found = judge(text, settings)
    outcome = {"verdict": found.verdict, "rule": found.rule, "same": found.verdict == expected}
    return {"id": label, "expected": expected, **outcome, "excerpt": quoted(found.evidence or text)}


def _fire_json(fire: Fire, is_false: bool) -> dict[str, Any]:
    names = (
        "at",
        "project",
        "session",
        "reporter",
        "verdict",
        "kind",
        "rule",
        "evidence",
        "declared",
        "answer",
        "answered",
    )
    facts = {name: getattr(fire, name) for name in names}
    return {"id": f"F{fire.id}", "blocker": f"B{fire.blocker}", **facts, "held": fire.was_held, "false": is_false}


def _rule_json(rule: str, fires: Rows) -> dict[str, Any]:
    own = [fire for fire in fires if fire["rule"] == rule]
    return {
        "rule": rule,
        "fires": len(own),
        "share": len(own) / len(fires),
        "answered_rate": sum(bool(fire["answer"]) for fire in own) / len(own),
        "false_rate": sum(fire["false"] for fire in own) / len(own),
    }
