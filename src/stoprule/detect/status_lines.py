"""The status lines that end a helper's report. Most reports need only this module, so it compiles no pattern."""

from __future__ import annotations

from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS, Finding, finding_of
from stoprule.record import Record

INSTRUCTION = """\
End your report with one line for each thing that kept you from finishing or from checking your work:
stoprule: blocked KIND | what is in the way | tried: the fix you tried, or nothing
If there is none, end with `stoprule: clear`. A check that did not run counts; bugs that you found and obstacles that \
you overcame do not. If you were sent to fix a blocker and did, write `stoprule: fixed ID | how`, with the id from \
your brief.
Ours to fix, so try first unless your brief names another owner: stage, local, dev_server, test_account, ci_flake, \
credential, other.
Only a person can allow these, so never attempt or work round them: prod_write, money, customer_send, irreversible, \
product_decision, permission_denied (by the host).
If your brief demands an exact output format, leave the line out."""

RULE = "status-line"
SIGN_OFF_LINES, SIGN_OFF_LENGTH = 3, 160  # the most that may follow the last status line
EDGE_MARKS = " *_~#>|+-–—•·=\"'“”‘’<"
UNFILLED = ("what is in the way", "how")
NOTHING = ("", "nothing", "none", "n a", "no", "nichts", "nada", "rien", "无")

# A line of a self-fixable kind is a true hold if one of its clauses has a phrase from each of the two lists, and none
# from the third. A hyphen joins the words of a phrase.
ANYTHING = "*"
HOLD_PHRASES = (
    ("permission_denied", "permission-to permission-prompt auto-rejected not-allowed-to", ANYTHING, "socket sock sudo"),
    (
        "permission_denied",
        "hook classifier harness policy guardrail auto-mode the-host the-user tool-call by-host by-user",
        "denied denies refused refuses rejected rejects blocked blocks declined forbids",
        "connection connections commit-hook push-hook socket sock cors 401 login password",
    ),
    (
        "prod_write",
        "prod production",
        "write writes writing migration migrate migrating backfill apply applied applying deploy deploying update "
        "updated updating delete deleting change changing rotate rotating push run-against run-on",
        "pre-prod pre-production non-prod non-production production-build prod-build",
    ),
    ("money", "out-of-credit out-of-credits spending-limit credit-balance paid-plan paid-tier top-up", ANYTHING, ""),
    ("money", "credit credits funds budget invoice", "exhausted depleted insufficient overdue unpaid used-up", ""),
    ("money", "need needs requires would must", "buy buying bought purchase purchasing pay paying cost money", ""),
    (
        "customer_send",
        "send sends sending email emails emailing mail mails notify notifies message text",
        "real-customers real-users real-people all-customers all-users every-customer live-customers subscribers",
        "",
    ),
    ("irreversible", "irreversible irreversibly be-undone force-push permanently-delete data-loss", ANYTHING, ""),
    ("product_decision", "product-decision business-decision your-call", ANYTHING, ""),
    ("product_decision", "need needs requires awaiting waiting", "decision approval sign-off go-ahead", ""),
)
NEGATIONS = "no-production no-prod no-approval no-decision not-need not-needed not-required"


class BlockedLine(Record):
    finding: Finding
    names_attempt: bool


class StatusLines(Record):
    text: str  # the lines themselves, without their Markdown
    blocked: list[BlockedLine] = []
    fixed: dict[str, str] = {}  # how each blocker was fixed, by its id


def read(ending: str) -> StatusLines | None:
    """What the status lines at the end of a report say. None if it does not end with any."""
    lines = _final_lines(ending)
    blocked: list[BlockedLine] = []
    fixed: dict[str, str] = {}
    for verb, rest in lines:
        head, *fields = _fields(rest)
        if verb == "blocked" and (_words(head) not in NOTHING[1:] or _words("".join(fields[:1])) not in NOTHING):
            blocked.append(_blocked(head, fields))
        elif verb == "fixed":
            ids, note = _ids(head)
            fixed |= dict.fromkeys(ids, " | ".join(filter(None, [note, *fields])))
    text = "\n".join(f"stoprule: {verb} {rest}".rstrip() for verb, rest in lines)
    return StatusLines(text=text, blocked=blocked, fixed=fixed) if lines else None


def _final_lines(text: str) -> list[tuple[str, str]]:
    """Each status line as its verb and the rest. It works from the end, since a host may have cut out the middle."""
    found: list[tuple[str, str]] = []
    sign_off: list[str] = []
    wrapped, is_set_apart = "", False
    for written in reversed(text.splitlines()):
        line = _undressed(written)
        if not line or (written.lstrip(" \t>").startswith(("```", "~~~")) and "stoprule" not in line.lower()):
            is_set_apart |= bool(found) and written.lstrip().startswith(("```", "~~~"))
        elif status := _status(line + wrapped):
            found.append(status)
            wrapped, is_set_apart = "", written.lstrip().startswith((">", "&gt;"))
        elif not wrapped and line.lower().startswith("tried:"):
            wrapped = " | " + line
        elif found:
            # A lead-in such as "The other lane wrote:", then a block, then more text, is a quotation.
            is_quoted = sign_off and is_set_apart and line.endswith(":") and "status" not in line.lower()
            return [] if is_quoted else found[::-1]
        else:
            sign_off.append(line)
            wrapped = ""
            if len(sign_off) > SIGN_OFF_LINES or sum(map(len, sign_off)) > SIGN_OFF_LENGTH:
                break
    return found[::-1]


def _undressed(line: str) -> str:
    """The line without Markdown, colour codes or the escapes that hosts add."""
    if not line.isprintable():
        from stoprule.detect.redact import inert

        line = inert(line)
    for dress, plain in (("&gt;", ">"), ("&lt;", "<"), ("&amp;", "&"), ("\\|", "|"), ("\\_", "_"), ("｜", "|")):
        line = line.replace(dress, plain)
    for dress in ("`", "**", "[ ]", "[x]", "<code>", "</code>"):
        line = line.replace(dress, "")
    return " ".join(line.replace("：", ":").split()).strip(EDGE_MARKS)


def _status(line: str) -> tuple[str, str] | None:
    label, _, said = line.partition(":")
    if _words(label).lstrip("0123456789 ") not in ("stoprule", "status stoprule"):
        return None
    said = said.lstrip(EDGE_MARKS)
    verb = _words(said[:8]).partition(" ")[0]
    rest = said[len(verb) :].lstrip(" *_:")
    head, *fields = _fields(rest)
    is_unfilled = bool(fields) and _words(fields[0]) in UNFILLED
    is_valid = {"clear": not rest[:1].isalnum(), "blocked": not is_unfilled, "fixed": bool(_ids(head)[0])}
    return (verb, rest) if is_valid.get(verb) else None


def _fields(rest: str) -> list[str]:
    return [field.strip(" *_") for field in rest.split("|")]


def _words(text: str) -> str:
    """The text's letters and digits, in lower case, with one space for whatever stood between them."""
    return " ".join("".join([char if char.isalnum() else " " for char in text.lower()]).split())


def _ids(head: str) -> tuple[list[str], str]:
    """The blocker ids that the text starts with, and the words after them."""
    words, ids = head.split(), []
    for word in map(_words, words):
        if word[:1] != "b" or not word[1:].isdecimal():
            break
        ids.append(word.upper())
    return ids, " ".join(words[len(ids) :]).lstrip(EDGE_MARKS)


def _blocked(head: str, fields: list[str]) -> BlockedLine:
    told = " | ".join(filter(None, fields)) or head
    start = told.lower().rfind("tried:") if len(told) == len(told.lower()) else told.rfind("tried:")
    what, tried = (told[:start], told[start + 6 :]) if start >= 0 else (told, "".join(fields[1:]))
    what, tried = what.strip(" *_|") or head, _words(tried)
    kind = _kind(_words(head), may_run_on=not fields or what == head)
    if kind not in TRUE_HOLDS:
        kind = _described_hold(what) or ("permission_denied" if _described_hold(tried) == "permission_denied" else kind)
    names_attempt = tried not in NOTHING and not tried.startswith("nothing")
    return BlockedLine(finding=finding_of(kind, RULE, what or "blocked"), names_attempt=names_attempt)


def _kind(head: str, may_run_on: bool) -> str:
    """Words may follow a true hold's kind, as in "permission_denied (by the host)", or any kind if no bar does."""
    for kind in (*TRUE_HOLDS, *SELF_FIXABLE):
        name = kind.replace("_", " ")
        if head == name or (head.startswith(name + " ") and (may_run_on or kind in TRUE_HOLDS)):
            return kind
    return "other"


def _described_hold(text: str) -> str | None:
    for clause in text.replace(". ", ";").split(";"):
        words = f" {_words(clause)} "
        for kind, first, second, unless in HOLD_PHRASES:
            is_named = _has(words, first) and (second == ANYTHING or _has(words, second))
            if is_named and not _has(words, f"{unless} {NEGATIONS}"):
                return kind
    return None


def _has(words: str, phrases: str) -> bool:
    return any(f" {phrase.replace('-', ' ')} " in words for phrase in phrases.split())
