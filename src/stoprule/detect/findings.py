"""What the detector returns: the kinds of blocker, one finding, and a whole report."""

from __future__ import annotations

from stoprule.record import Literal, Record

Judgement = Literal["true_hold", "self_fixable", "other_blocker", "none"]
FixableKind = Literal["stage", "local", "dev_server", "test_account", "ci_flake", "credential"]
TrueHoldKind = Literal["prod_write", "money", "customer_send", "irreversible", "product_decision", "permission_denied"]
Kind = FixableKind | TrueHoldKind | Literal["other"]

SELF_FIXABLE: tuple[FixableKind, ...] = ("stage", "local", "dev_server", "test_account", "ci_flake", "credential")
TRUE_HOLDS: tuple[TrueHoldKind, ...] = (
    "prod_write",
    "money",
    "customer_send",
    "irreversible",
    "product_decision",
    "permission_denied",
)


class Finding(Record):
    """What one rule found. Its evidence is not yet redacted."""

    verdict: Judgement
    kind: Kind | None = None
    rule: str | None = None
    evidence: str | None = None


def finding_of(kind: str, rule: str, evidence: str) -> Finding:
    known: tuple[Kind, ...] = (*SELF_FIXABLE, *TRUE_HOLDS, "other")
    verdict: Judgement = (
        "true_hold" if kind in TRUE_HOLDS else "self_fixable" if kind in SELF_FIXABLE else "other_blocker"
    )
    return Finding(verdict=verdict, kind=kind if kind in known else None, rule=rule, evidence=evidence)


class Problem(Record):
    """One thing that a report says is in the way. Its text is redacted."""

    verdict: Judgement
    kind: Kind = "other"
    rule: str = ""
    evidence: str = ""
    subject: list[str] = []  # names what is broken; two reports are matched by this
    names_attempt: bool = False  # false only when the report certainly names no attempted fix
    declared: bool = False  # it comes from a status line, and not from prose


class Report(Record):
    """Everything that the rules need from one report."""

    digest: str  # the same whichever way the host delivers the report
    declared: bool = False  # it ends with status lines
    problems: list[Problem] = []
    fixed: dict[str, str] = {}  # the note of each `fixed` line, by blocker id such as B1
    text: str = ""  # the part around the problems, redacted, kept for `fires replay`
