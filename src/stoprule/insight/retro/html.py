"""A report as one page."""

from __future__ import annotations

from pathlib import Path

from stoprule.insight import page, units
from stoprule.insight.retro import charts, outline, tables
from stoprule.insight.retro.report import Report
from stoprule.words import short


def write(report: Report, path: str | Path) -> None:
    helpers = {"charts": charts, "outline": outline, "units": units, "short": short}
    page.write(path, "retro.html", report=report, tables=tables.of(report), **helpers)
