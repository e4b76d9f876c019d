"""What a report says about fixing: the fix that it tried, and the fix that worked."""

from __future__ import annotations

from stoprule.detect.reading import Reading, excerpt
from stoprule.detect.signs import GRAMMAR as REPORT_GRAMMAR

GRAMMAR: dict[str, str | tuple[str, ...]] = {
    **REPORT_GRAMMAR,
    "MENDED": "changed updated replaced added removed corrected patched reverted bumped pointed repaired raised set",
    "MENDING": (
        "restart restarting reinstall reinstalling install installing refresh refreshing renew renewing reset "
        "resetting clear clearing kill killing rebuild rebuilding reseed reseeding rerun rerunning retry retrying "
        "re rotate rotating start starting switch switching unlock unlocking free freeing bring bringing"
    ),
    "DISCLAIMED": ("NOT ~3 *",),
    "ATTEMPT": (
        "tried|attempted!DISCLAIMED ~3 MENDING|fresh|new|another|different|both|other",
        "tried|attempted!DISCLAIMED >$code",
        "tried!DISCLAIMED ~6 again|twice|times",
        "tried|attempted|attempt|attempts!DISCLAIMED : >*!NOTHING",
        "fix|fixes|i tried|attempted >.",
        "i|we|and|then|.|,|:|; ~1 REPAIRED|retried|reran!DISCLAIMED|PASSIVE >*!.|,|on|with|by|to",
        "i|we|and|then|.|,|:|; re ran|run|logged|seeded|triggered",
        "after|despite|even ~1 MENDING",
        "MENDING ~6 not help|work|fix",
        "MENDING ~6 no difference|effect",
    ),
    "PASSIVE": ("is|are|was|were|get|gets *",),
    "WORKS": (
        "fixed|resolved|repaired|restored|unblocked|solved!DISCLAIMED|HOPED|UNSURE >*!NOT",
        "now ~2 WELL|up|running|healthy|reachable|200|responds|accepts!DISCLAIMED|HOPED|UNSURE",
        "WELL|up|running|healthy|reachable|200!DISCLAIMED|HOPED|UNSURE ~1 now|again",
        "back up|online!DISCLAIMED|HOPED|UNSURE",
        "REPAIRED|MENDED!DISCLAIMED ~~ GOES_WELL!DISCLAIMED|HOPED|UNSURE",
        "i|you|we can ~3 now|again!DISCLAIMED|HOPED",
        "got it working!DISCLAIMED",
        "is|are ok|fine now!DISCLAIMED|HOPED|UNSURE",
        "problem|error|issue|failure is gone!DISCLAIMED|HOPED|UNSURE",
        "no longer ~1 FAILED|DOWN|HTTP_FAULT",
    ),
    "GOES_WELL": (
        "works|succeeds|succeeded|passes|pass|200|green|healthy",
        "goes|went through",
        "and verified|confirmed >*!NOT|it|that|same",
    ),
    "UNSURE": ("can|could|may|might|whether|probably|maybe|partially|partly ~3 *",),
    "HOW": ("REPAIRED|MENDED|reran|ran!DISCLAIMED", "by MENDING"),
    "SETBACK": ("STILL!remains|deferred|instead|NOT_RUN", "DECLARED", "UNABLE_TO ~1 fix|resolve|repair|restore"),
    # Said of the present, so a fix that is named after it was a fix of something else.
    "UNFIXED": ("remains|remain DOWN|FAILED|blocked", "is|are still DOWN|FAILED|blocked"),
}


def names_attempt(text: str) -> bool:
    """Whether the report names a fix that it tried. Trying the work itself is no fix."""
    return bool(Reading(text, GRAMMAR).at("ATTEMPT"))


def claimed_fix(text: str) -> str | None:
    """The sentence that says that the problem is fixed, with the one that says how if that is its neighbour."""
    report = Reading(text, GRAMMAR)
    if report.at("UNFIXED"):
        return None
    last_setback = report.at("SETBACK").bit_length()
    for sentence, _ in report.hits("WORKS"):
        if report.at("WORKS") & sentence.span < 1 << last_setback or report.has("?", sentence.span):
            continue
        told = [sentence]
        if not report.has("HOW", sentence.span):
            neighbours = report.sentences[max(0, sentence.index - 1) : sentence.index + 3]
            told += [other for other in neighbours if report.has("HOW", other.span)][:1]
        return excerpt(" ".join(str(part) for part in sorted(told, key=lambda part: part.index)))
    return None
