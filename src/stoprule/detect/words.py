"""A passage as sentences, and a written word as the terms that patterns match."""

from __future__ import annotations

from stoprule.detect.layout import message_class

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


class Literal(str):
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
        start = min(tick, quote) if min(tick, quote) >= 0 else max(tick, quote)
        end = rest.find(rest[start], start + 1) if start >= 0 else -1
        if end < 0:
            return words + rest.split()
        words += rest[:start].split()
        words.append(Literal(rest[start : end + 1]))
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
    """The class of a word that is known by its shape."""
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


def literal_terms(literal: str) -> list[str]:
    """The terms that all stand at a literal's one position. Its words are marked with a backtick."""
    inner = literal[1:-1].strip()
    found = ["$code" if literal[0] == "`" else "$quote"]
    if message := message_class(inner):
        found.append(message)
    if inner and (literal[0] == "`" or " " not in inner):
        first, *rest = inner.split(maxsplit=2)
        found.append("`" + (shape(first) or first.lower().rstrip("/")))
        if rest and rest[0] in ("install", "ci", "sync"):
            found.append("$install")
        if "--force" in inner or "--hard" in inner or (rest and ("rm -rf" in inner or first.upper() == "DROP")):
            found.append("$destructive")
    return found
