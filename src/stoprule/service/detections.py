"""Detections, and the reports whose right verdict a user has recorded."""

from __future__ import annotations

from typing import Any

from stoprule.config.settings import Settings
from stoprule.core.records import Case, Detection
from stoprule.detect.findings import Judgement
from stoprule.detect.redact import safe
from stoprule.service import apply
from stoprule.service.reading import judge
from stoprule.store.db import Store
from stoprule.text import quoted

Rows = list[dict[str, Any]]


def listing(store: Store, project: str | None) -> dict[str, Rows]:
    false = {case.fire for case in store.cases.of_project(project)}
    detections = [
        _detection_json(detection, detection.id in false) for detection in store.detections.of_project(project)
    ]
    return {
        "fires": detections,
        "rules": [_rule_json(rule, detections) for rule in sorted({detection["rule"] for detection in detections})],
    }


def mark_false(store: Store, detection: Detection) -> None:
    with store:
        if not any(case.fire == detection.id for case in store.cases.of_project(detection.project)):
            apply(
                store,
                Case(
                    project=detection.project,
                    label="none",
                    text=store.detection_texts[detection.id].text,
                    fire=detection.id,
                ),
            )


def keep_case(store: Store, project: str, label: Judgement, text: str) -> int:
    with store:
        apply(store, Case(project=project, label=label, text=safe(text)))
        return store.cases.last_id()


def replay(store: Store, project: str, settings: Settings) -> dict[str, Rows]:
    """What the current rules make of the project's cases and detections."""
    cases = store.cases.of_project(project)
    marked = {case.fire for case in cases}
    detections = [detection for detection in store.detections.of_project(project) if detection.id not in marked]
    return {
        "cases": [_replay(f"C{case.id}", case.label, case.text, settings) for case in cases],
        "fires": [
            _replay(f"F{detection.id}", detection.verdict, store.detection_texts[detection.id].text, settings)
            for detection in detections
        ],
    }


def _replay(label: str, expected: str, text: str, settings: Settings) -> dict[str, Any]:
    found = judge(text, settings)
    outcome = {"verdict": found.verdict, "rule": found.rule, "same": found.verdict == expected}
    return {"id": label, "expected": expected, **outcome, "excerpt": quoted(found.evidence or text)}


def _detection_json(detection: Detection, is_false: bool) -> dict[str, Any]:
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
    facts = {name: getattr(detection, name) for name in names}
    return {
        "id": f"F{detection.id}",
        "blocker": f"B{detection.blocker}",
        **facts,
        "held": detection.was_held,
        "false": is_false,
    }


def _rule_json(rule: str, detections: Rows) -> dict[str, Any]:
    own = [detection for detection in detections if detection["rule"] == rule]
    return {
        "rule": rule,
        "fires": len(own),
        "share": len(own) / len(detections),
        "answered_rate": sum(bool(detection["answer"]) for detection in own) / len(own),
        "false_rate": sum(detection["false"] for detection in own) / len(own),
    }
