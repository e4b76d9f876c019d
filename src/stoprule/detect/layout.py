"""Splits a text into passages, sentences and the terms that patterns match. Code blocks and quotations are dropped."""

from __future__ import annotations

from stoprule.text import TAG

HEADING, ITEM, PARAGRAPH = "heading", "item", "paragraph"
STATUS_WORD = "BLOCKED"

END = 20_000  # characters read at each end of a longer text, which bounds the work

# Messages that tools print. Code and quotations are searched only for these and for the names of things.
MESSAGES = {
    "$refusal": ("permission to use", "requested permissions", "denied by the auto", "tool use was rejected"),
    "$billing": ("credit balance", "insufficient_quota", "insufficient credit", "payment required", "spending limit"),
    "$login": (
        *("unauthorized", "bad credentials", "not logged in", "not authenticated", "authentication failed"),
        *("expiredtoken", "has expired", "invalid api key", "no access token", "no credentials", "locate credentials"),
        *("please log in", "login required"),
    ),
    "$error": (
        *("command not found", "no module named", "cannot find module '@", "cannot find package", "not recognized as"),
        *("not installed", "executable doesn't exist", "is not set", "not running", "no space left"),
        *("econnrefused", "connection refused", "cannot connect to", "could not connect", "can't reach"),
        *("eaddrinuse", "already in use", "enotfound", "could not resolve host", "no such host", "network is unreach"),
        *("permission denied", "operation not permitted", "eacces", "eperm"),
    ),
}
ERROR_CODES = {message: name for name, messages in MESSAGES.items() for message in messages}

LONGEST_SENTENCE = 120  # words; text without full stops is cut here
DECORATION = "*_~\"'“”‘’[]{}<>()"
TRAILING = DECORATION + ".,:;?!…"
ABBREVIATIONS = ("e.g.", "i.e.", "vs.", "etc.", "incl.", "approx.", "cf.")
SECRET_ENDINGS = ("KEY", "KEYS", "KEY_ID", "TOKEN", "SECRET", "PASSWORD", "PASS", "PAT", "CREDENTIALS", "DSN")
FILLERS = {"the", "a", "an", "be", "been", "being", "fully", "actually", "currently", "yet", "really", "also", "just"}
JOINERS = str.maketrans(dict.fromkeys("-/:;,=*()[]<>|#@&+…", " "))
MARKS = {"—": ";", "–": ";", "-": ";", "--": ";", "|": ",", "→": ";", "->": ";", "=>": ";", "&": "and", "+": "and"}
CONTRACTIONS = {
    "cannot": ("can", "not"),
    "can't": ("can", "not"),
    "won't": ("will", "not"),
    "i'm": ("i", "am"),
    "it's": ("it", "is"),
    "that's": ("that", "is"),
    "what's": ("what", "is"),
    "there's": ("there", "is"),
    "n/a": ("none",),
}
ENDINGS = {"re": ("are",), "ve": ("have",), "ll": ("will",), "d": ("would",)}


def message_class(quotation: str) -> str | None:
    """The class of error message that a piece of code or a quotation contains."""
    lowered = quotation.lower()
    if " " not in lowered:
        return ERROR_CODES.get(lowered.rstrip(":"))
    return ERROR_CODES.get(next(filter(lowered.__contains__, ERROR_CODES), ""))


def passages(text: str) -> list[tuple[str, str]]:
    """The writer's own text as (role, text), with wrapped lines joined."""
    if "\x1b" in text or "\0" in text:  # these would stick to the words beside them
        from stoprule.detect.redact import inert

        text = inert(text)
    found: list[tuple[str, list[str]]] = []
    wraps = False
    for line in _both_ends(_prose(text)):
        role, content = _role(line)
        if content and wraps and role == PARAGRAPH and _continues(found[-1][1][-1], content):
            found[-1][1].append(content)
        elif content:
            found.append((role, [content]))
        wraps = bool(content) and role != HEADING
    return [(role, _unquoted(" ".join(lines))) for role, lines in found]


def _prose(text: str) -> list[str]:
    """The lines outside code blocks and quotations. An error message in a block stays, as inline code."""
    lines = [""]
    fence = ""
    for line in text.lstrip("\ufeff").splitlines():
        line = line.strip()
        if "characters truncated]" in line:  # Claude Code's cut may have removed a closing fence
            fence = ""
        elif fence:
            if line.startswith(fence) and not line.strip(fence):
                fence = ""
            elif len(line) > 5 and lines[-1].endswith(":") and message_class(line[:200]):
                lines[-1] += f" `{line[:200].replace('`', '')}`"
        elif not line or line[0] == ">":
            if lines[-1]:
                lines.append("")
        elif line[0] in "`~" and line.startswith(("```", "~~~")) and "`" not in line.lstrip("`"):
            fence = line[: len(line) - len(line.lstrip(line[0]))]
            if len(lines) > 1 and not lines[-1] and lines[-2].endswith(":"):
                lines.pop()
        else:
            lines.append(line.partition(TAG)[0] if TAG in line else line)
    return lines


def near_cues(text: str, cues: list[str], reach: int) -> str:
    """Only the lines with one of the cues, `reach` lines on each side, and the heading above them."""
    lines = _prose(text)
    written = [number for number, line in enumerate(lines) if line]
    kept: set[int] = set()
    heading = 0
    for place, number in enumerate(written):
        heading = number if lines[number].startswith(("#", "**")) and _role(lines[number])[0] == HEADING else heading
        if any(map(lines[number].lower().__contains__, cues)):
            kept.update(written[max(0, place - reach) : place + reach + 1], [heading])
    return "".join(f"\n{lines[number]}" if number - 1 in kept else f"\n\n{lines[number]}" for number in sorted(kept))


def _both_ends(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    return lines if len(text) <= 2 * END else f"{text[:END]}\n\n{text[-END:]}".split("\n")


def _role(line: str) -> tuple[str, str]:
    marker, _, rest = line.partition(" ")
    if marker.isalpha():  # as most lines start
        return PARAGRAPH, line
    if not marker.strip("#-=*_|:") and not rest.strip("-=*_|: "):
        return PARAGRAPH, ""
    if not marker.strip("#"):
        return HEADING, rest
    if marker in ("-", "*", "+", "•") or (marker[:-1].isdigit() and marker[-1] in ".)"):
        return ITEM, rest.removeprefix("[ ] ").removeprefix("[x] ")
    if line[0] == "|":
        return ITEM, line.strip("| ")
    if line.startswith("**") and line.endswith(("**", "**:")) and line.count("**") == 2 and len(line) < 60:
        return HEADING, line
    return PARAGRAPH, line


def _continues(above: str, line: str) -> bool:
    """Whether a line continues the one above. "Status: done" does not, nor does a capital after a short line."""
    if line.startswith(STATUS_WORD) and not above[-1].isalpha():
        return False
    label, colon, _ = line[:30].partition(":")
    if colon and label.count(" ") < 3 and (not label[:1].islower() or " " not in label):
        return False
    return len(above) >= 50 or line[0].islower() or line[0] == "`"


def _unquoted(passage: str) -> str:
    """Removes the quotation marks of JSON and YAML, where they enclose the writer's own words."""
    if passage.startswith('{"') or (passage.startswith('"') and '":' in passage[:30]):
        return passage.replace('"', "").strip("{}")
    key, _, value = passage.partition('"')
    is_value = not key or (key.endswith(": ") and key.islower() and key.count(" ") == 1)
    return key + value[:-1] if is_value and len(value) > 80 and value.endswith('"') else passage


class Quotation(str):
    """Inline code or a quotation. It counts as one word, and nothing in it is the writer's own claim."""


def sentences(passage: str) -> list[list[str]]:
    """Each sentence as its written words."""
    words = _written_words(passage)
    ends = [end for end, word in enumerate(words, 1) if word[-1] in ".?!*_)'" and _ends_sentence(word)]
    if len(words) <= LONGEST_SENTENCE and ends in ([], [len(words)]):  # as in most list items and headings
        return [words] if words else []
    return [
        words[cut : min(cut + LONGEST_SENTENCE, end)]
        for start, end in zip([0, *ends], [*ends, len(words)], strict=True)
        for cut in range(start, end, LONGEST_SENTENCE)
    ]


def _ends_sentence(word: str) -> bool:
    bare = word.strip("*_)('")
    return bare.endswith((".", "?", "!")) and word != "?" and bare.lower() not in ABBREVIATIONS


def _written_words(passage: str) -> list[str]:
    words: list[str] = []
    rest = passage.replace("“", '"').replace("”", '"').replace("—", " — ").replace("``", "`")
    while True:
        tick, quote = rest.find("`"), rest.find('"')
        start = tick if quote < 0 or 0 <= tick < quote else quote
        end = rest.find(rest[start], start + 1) if start >= 0 else -1
        if end < 0:
            return words + rest.split()
        words += rest[:start].split()
        words.append(Quotation(rest[start : end + 1]))
        rest = rest[end + 1 :]
        if words[-1].endswith(('."', '?"', '!"')) and rest[1:2].isupper():
            words.append(".")


def terms(word: str) -> list[str]:
    """The terms of one written word, in order: "couldn't," gives could, not and a comma."""
    if word in MARKS:
        return [MARKS[word]]
    core = word.rstrip(TRAILING)
    found = _core_terms(core.lstrip(DECORATION).replace("’", "'"))
    if "(" in word[:3]:
        found.insert(0, ",")
    if tail := word[len(core) :].strip("."):
        for mark in ":;?,)":
            if mark in tail:
                return [*found, mark.replace(")", ",")]
    return found


def _core_terms(core: str) -> list[str]:
    lowered = core.lower()
    if lowered in CONTRACTIONS:
        return list(CONTRACTIONS[lowered])
    if lowered.isalnum():
        return [] if lowered in FILLERS else [lowered]
    if lowered.endswith("n't"):
        return [lowered[:-3], "not"]
    if "'" in lowered:
        stem, _, ending = lowered.partition("'")
        return [stem, *ENDINGS.get(ending, ())]
    if name := shape(core):
        return [name]
    return [part for part in lowered[:80].translate(JOINERS).split() if part not in FILLERS and part[0].isalnum()]


def shape(core: str) -> str | None:
    """The class of a word that can be recognised by its shape."""
    if core.replace("-", "").isalpha() and "localhost" not in core:
        return None
    name = core.lstrip("$").partition("=")[0]
    if (
        "_" in name
        and name.isupper()
        and name.isidentifier()
        and not name.startswith(("NEEDS_", "DONE_", "NOT_", "ERR_"))
    ):
        return "$secret" if name.endswith(SECRET_ENDINGS) else "$variable"
    if core.startswith("test_") and core not in ("test_account", "test_user"):
        return "test"
    if core.startswith(".env"):
        return "$secret"
    if core.startswith(("$", "€", "£", "~$")) and core.lstrip("~$€£")[:1].isdigit():
        return "$amount"
    if "localhost" in core or "127.0.0.1" in core:
        return "localhost"
    if core.endswith(".sock"):
        return "socket"
    if core.startswith(("http", "stag")) and ("staging." in core or "stage." in core):
        return "staging"
    if core.count("/") > 2 or core.startswith("/") or ("." in core[1:] and not core.endswith(".js")):
        return "$name"
    return None


def quotation_terms(quotation: str) -> list[str]:
    """A quotation's terms, which all share one position. Its own words get a backtick as a prefix."""
    inner = quotation[1:-1].strip()
    found = ["$code" if quotation[0] == "`" else "$quote"]
    if message := message_class(inner):
        found.append(message)
    if inner and (quotation[0] == "`" or " " not in inner):
        first, *rest = inner.split(maxsplit=2)
        found.append("`" + (shape(first) or first.lower().rstrip("/")))
        if rest and rest[0] in ("install", "ci", "sync"):
            found.append("$install")
        if "--force" in inner or "--hard" in inner or (rest and ("rm -rf" in inner or first.upper() == "DROP")):
            found.append("$destructive")
    return found
