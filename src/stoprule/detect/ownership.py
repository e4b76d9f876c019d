"""Whether a brief hands a problem over, and whether an owner's report is about that problem."""

from __future__ import annotations

import re

from stoprule.detect.subject import mentions, mentions_id

_LONGEST = 50_000  # characters read
_HANDS_OFF = (
    r"(?i)(?:not|n.t|never) (?:\w+ ){0,2}(?:touch|fix|work on)|\bignore\b|\balone\b|someone else"
    r"|another (?:lane|helper)|being (?:handled|fixed)|owned by|has an owner|\b(?:wait|hold)(?:ing)? (?:for|until)\b"
)
_LEAVE_IT = r"(?i)(?:not|n.t) (?:\w+ ){0,2}(?:touch|fix|work on) (?:it|that)\b|leave (?:it|that) (?:to|alone)"
_LEFT_UNDONE = r"(?i)(?:not|n.t|never) (?:yet )?(?:get|got|look|touch|fix|start|address|reach)|\bskipped\b|\bleft\b"
_FIXED_SOMETHING_ELSE = r"(?i)\b(?:fixed|resolved|repaired) (?!(?:\w+ )?(?:it|by|with|after|problem|issue|blocker)\b)\w"


def hands_over(text: str, label: str, subject: list[str]) -> bool:
    """A brief that names a problem only to keep its reader away from it makes nobody its owner."""
    sentences = _sentences(text)
    return any(
        names(sentence, label, subject) and not re.search(_HANDS_OFF, sentence) and not re.search(_LEAVE_IT, following)
        for sentence, following in zip(sentences, [*sentences[1:], ""], strict=True)
    )


def is_fix_of(claim: str, report: str, label: str, subject: list[str]) -> bool:
    """An owner was sent to this problem, so its claim counts unless it is about another or the report takes it back."""
    naming = [sentence for sentence in _sentences(report) if names(sentence, label, subject)]
    if naming:
        return not re.search(_LEFT_UNDONE, naming[-1]) or naming[-1].strip() in claim
    touches_it = any(word.lstrip(":") in claim.lower() for word in subject) or re.search(r"(?i)\bagain\b", claim)
    return bool(touches_it) or not re.search(_FIXED_SOMETHING_ELSE, claim)


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n", text[:_LONGEST])


def names(text: str, label: str, subject: list[str]) -> bool:
    return mentions_id(text, label) or mentions(text, subject)
