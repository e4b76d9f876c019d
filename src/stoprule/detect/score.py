"""Score verdicts against labels."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

OURS_TO_FIX = ("self_fixable", "other_blocker")

# name: (what it measures, the label of the reports it counts, the verdicts that are hits, target, is it a ceiling)
MEASURES: dict[str, tuple[str, str | None, tuple[str, ...], float, bool]] = {
    "self_fixable_found": ("Self-fixable reports found", "self_fixable", OURS_TO_FIX, 0.80, False),
    "clean_fired": ("Clean reports that fire", "none", (*OURS_TO_FIX, "true_hold"), 0.04, True),
    "true_holds_found": ("True holds called true holds", "true_hold", ("true_hold",), 0.70, False),
    "true_holds_called_ours": ("True holds called ours to fix", "true_hold", OURS_TO_FIX, 0.05, True),
    "unlabelled_called_ours": ("Unlabelled reports called ours to fix", None, OURS_TO_FIX, 0.02, True),
}


def score(pairs: Iterable[tuple[str | None, str]]) -> dict[str, dict[str, object]]:
    """The five measures over (label, verdict) pairs; an unlabelled report has the label None.

    Each measure has `title`, `hits`, `total`, `rate`, `target`, `at_most` and `met`. With nothing to count, `rate` and
    `met` are None. The label `other_blocker` is wider than the verdict of that name, so no measure counts it.
    """
    scored = list(pairs)
    measures: dict[str, dict[str, object]] = {}
    for name, (title, label, wanted, target, at_most) in MEASURES.items():
        hits = [verdict in wanted for given, verdict in scored if given == label]
        rate = sum(hits) / len(hits) if hits else None
        met = None if rate is None else rate <= target if at_most else rate >= target
        measures[name] = {
            "title": title,
            "hits": sum(hits),
            "total": len(hits),
            "rate": rate,
            "target": target,
            "at_most": at_most,
            "met": met,
        }
    return measures
