"""A report, with its first problem, as one record."""

from stoprule.config.settings import Settings
from stoprule.core.model import Reading
from stoprule.service import reading


def read(text: str, settings: Settings) -> Reading:
    report = reading.read(text, settings)
    facts = report.problems[0].fields() if report.problems else {}
    facts.pop("declared", None)
    return Reading(digest=report.digest, text=report.text, **facts)
