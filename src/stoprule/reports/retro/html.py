"""A report as one page."""

from __future__ import annotations

from pathlib import Path

from stoprule.reports import page, units
from stoprule.reports.retro import charts, outline, tables
from stoprule.reports.retro.report import Report
from stoprule.text import short


def write(report: Report, path: str | Path) -> None:
    helpers = {"charts": charts, "outline": outline, "units": units, "short": short}
    page.write(path, "retro.html", report=report, tables=tables.of(report), **helpers)
