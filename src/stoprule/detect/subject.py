"""What a blocker is about, so that one problem gets one owner, and whether a brief or a report mentions it.

A report with status lines needs `subject` and `same_problem`, so those two load no grammar and compile no pattern.
"""

from __future__ import annotations

from itertools import pairwise

from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS
from stoprule.detect.vocabulary import STATES, THINGS, WORK
from stoprule.light import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from stoprule.detect.findings import Finding

# A name, and the other ways to write it. A hyphen joins two words.
SYNONYMS = {
    "stage": "staging stg preprod pre-prod",
    "login": (
        "logins logon signin log-in logging-in logged-in log-into logging-into sign-in signing-in signed-in sign-into "
        "sign-on auth authentication authenticate authenticating authenticated sso oauth anmeldung connexion 登录"
    ),
    "credential": "credentials creds token tokens key keys api-key secret secrets password passwords pat",
    "account": "accounts test-user test-users qa-user demo-user seeded-user",
    "database": "db databases",
    "postgres": "postgresql psql pg",
    "mongodb": "mongo",
    "docker": "dockerd colima compose",
    "browser": "browsers chrome chromium",
    "network": "internet dns egress",
    "github": "gh",
    "dev-server": "dev-server devserver development-server local-server vite",
    "ci": "pipeline",
    "deploy": "deploys deployment",
    "node_modules": "",
    "venv": "virtualenv",
}
FOLDED = {word: name for name, words in SYNONYMS.items() for word in (name, *words.split())}
# These say too little alone, so the word before them is part of the name: "vault token", "billing service".
HEADS = {"credential", "account", "database", "login", "service", "server", "api", "listener", "job", "test", "spec"}
VAGUE = {"credential", "login", "ci", "service", "server", "api", "listener"}
HOUSINGS = {"daemon", "desktop", "container"}
NAMES = {*FOLDED.values(), *THINGS["TOOL"].split(), *VAGUE, "backend", "frontend", "aws", "gcloud"} - HOUSINGS
DATABASES = {"postgres", "mysql", "mariadb", "mongodb", "supabase"}
# Words that suggest a refused login.
LOGIN_SIGNS = {"credential", "account", "401", "403", "unauthorized", "session"}
SMALL_WORDS = (
    "a an the this that these those my our your its their i we it is are was were be been am has have had does did "
    "not no t s m nor and or but so as because since of to in on at for from by with without into until there here "
    "can cannot could couldn isn wasn aren doesn didn don won will would still again now currently also any all every "
    "each both same local dev development qa demo shared real live new old main whole entire status blocker reason "
    "page form flow site url endpoint returns returned returning gives keeps seems appears looks just only admin bot "
    "nothing nobody please unable against which when while after before me us user users redacted"
)
FOREIGN_WORDS = "der die das dem ein eine ist nicht kein keine auf mit und el la los las una de del en está le est pas"
PLAIN = set(" ".join((SMALL_WORDS, FOREIGN_WORDS, THINGS["PLACE"], *STATES.values(), *WORK.values())).split())
REPAIR = (
    "fix fixing repair restore restart start install refresh renew rotate reset unlock unblock free investigate "
    "diagnose debug own owns resolve rerun bring broken down expired failing flaky flake missing locked blocker set "
    "provide export"
)
TROUBLE = {
    *" ".join(STATES.values()).split(),
    *["no", "not", "t", "cannot", "unable", "lacks", "without", "nothing", "failing", "fails"],
}
CHECKING = ("run", "test", "verify", "check", "deploy", "tested", "verified")
CLAUSE_EDGES = ("—", "(", ")", ". ", ", ", ": ", " - ", " because ", " since ", " so ", " as ", " but ", " due to ")
LONGEST = 50_000  # characters of a brief or a report that are read
HANDS_OFF = r"(?i)(?:not|n.t|never) (?:\w+ ){0,2}(?:touch|fix|work on)|\bignore\b|\balone\b|someone else|another lane"
HAS_OWNER = r"(?i)another helper|being (?:handled|fixed)|owned by|has an owner|\b(?:wait|hold)(?:ing)? (?:for|until)\b"
LEAVE_IT = r"(?i)(?:not|n.t) (?:\w+ ){0,2}(?:touch|fix|work on) (?:it|that)\b|leave (?:it|that) (?:to|alone)"
LEFT_UNDONE = r"(?i)(?:not|n.t|never) (?:yet )?(?:get|got|look|touch|fix|start|address|reach)|\bskipped\b|\bleft\b"
FIXED_ANOTHER = r"(?i)\b(?:fixed|resolved|repaired) (?!(?:\w+ )?(?:it|by|with|after|problem|issue|blocker)\b)\w"


def subject(finding: Finding) -> list[str]:
    """The sorted names of what is broken. If the evidence names nothing definite, all its distinctive words."""
    evidence = finding.evidence or ""
    words = _words(evidence)
    telling = {word for word in words if word not in PLAIN}
    if finding.kind not in SELF_FIXABLE:
        return sorted(telling)
    for edge in CLAUSE_EDGES:
        evidence = evidence.replace(edge, ";")
    clauses = [clause for clause in map(_words, evidence.split(";")) if not TROUBLE.isdisjoint(clause)]
    names = {name for clause in clauses if not _is_undone_work(clause) for name in _names(clause)}
    is_foreign = not "".join(words).isascii() or not set(FOREIGN_WORDS.split()).isdisjoint(words)
    if is_foreign:  # the word order is unknown, so only known names count
        names = {word for word in words if word in NAMES or "_" in word}
    elif names <= {"stage"} or finding.kind == "ci_flake":
        names = _names(words)
    if finding.kind == "stage":
        names = _on_stage(names, words)
    names |= {word for word in words if word.startswith(":")}
    if names & DATABASES:
        names.discard("database")
    if any("_" in name for name in names):
        names.discard("credential")
    is_definite = names - VAGUE and not (is_foreign and names == {"stage"})
    return sorted(names if is_definite else names | telling)


def _is_undone_work(words: list[str]) -> bool:
    """Whether a clause says what could not be done, as in "I could not run Playwright", and not what is broken."""
    return any(word in ("not", "t", "cannot", "to") and after in CHECKING for word, after in pairwise(words))


def _on_stage(names: set[str], words: list[str]) -> set[str]:
    """A rejected password, a locked account and a 401 on stage are all its login, unless another part is named."""
    parts = names - LOGIN_SIGNS - {"stage", "login", "api", "app", "server", "service", "browser", "playwright"}
    if not parts and ("login" in names or LOGIN_SIGNS.intersection(words)):
        return {"stage", "login"}
    return names | {"stage"}


def _words(text: str) -> list[str]:
    """Lower-case words with synonyms folded, and each port as ":3000". Unspaced scripts give character pairs."""
    text = text.lower().replace("port ", "port :").replace(":", " :")
    for char in set(text):
        if not char.isalnum() and char not in "_:":
            text = text.replace(char, " ")
        elif char >= "\u3040":
            text = text.replace(char, f" {char} ")
    written = [word if word[1:].isdigit() and len(word) in (5, 6) else word.lstrip(":") for word in text.split()]
    words: list[str] = []
    for before, word in zip(["", *written], written, strict=False):
        if f"{before}-{word}" in FOLDED:
            words[-1] = FOLDED[f"{before}-{word}"]
        elif min(before, word) >= "\u3040":
            words.append(FOLDED.get(before + word, before + word))
        elif "" < word < "\u3040" and word != "port":
            words.append(FOLDED.get(word, word))
    return words


def _names(words: list[str]) -> set[str]:
    names = set()
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_telling = not (word in PLAIN or word in HEADS or word in HOUSINGS or word.isdigit())
        is_placed = after in HEADS or before == "stage" or after in ("is", "isn", "was", "wasn", "not")
        if word in NAMES or (is_telling and (is_placed or "_" in word)):
            names.add(word)
    return names


def same_problem(kind_a: str | None, subject_a: Sequence[str], kind_b: str | None, subject_b: Sequence[str]) -> bool:
    """Whether two reports name the same broken thing. When in doubt, they do not."""
    if kind_a != kind_b and not (kind_a in SELF_FIXABLE and kind_b in SELF_FIXABLE):
        return False
    (names_a, ports_a), (names_b, ports_b) = _split(subject_a), _split(subject_b)
    if ports_a and ports_b:
        return ports_a == ports_b and (names_a <= names_b or names_b <= names_a)
    shared = names_a & names_b
    # Two agents rarely choose the same words, but two true holds that differ in one word may be different questions.
    is_close = kind_a not in TRUE_HOLDS and len(shared) >= max(3, 0.8 * min(len(names_a), len(names_b)))
    return bool(shared) and (names_a == names_b or is_close)


def _split(subject: Sequence[str]) -> tuple[set[str], set[str]]:
    ports = {word for word in subject if word.startswith(":")}
    return set(subject) - ports - {"localhost"}, ports


class Wording:
    """A brief, message or report in which blockers are looked up. It is indexed only once it may mention one."""

    def __init__(self, text: str) -> None:
        self._text = text[:LONGEST]
        self._lowered = " ".join(set(self._text.lower().split()))  # each word once, since it is searched so often
        self.sentences: list[str] = []
        self._words: list[set[str]] = []
        self._with_word: dict[str, list[int]] = {}

    def _index(self) -> None:
        from stoprule.detect.layout import passages, sentences

        self.sentences = [" ".join(words) for _, passage in passages(self._text) for words in sentences(passage)]
        self._words = [_implied(set(_words(sentence))) for sentence in self.sentences]
        for number, words in enumerate(self._words):
            for word in words:
                self._with_word.setdefault(word, []).append(number)

    def _may_contain(self, word: str) -> bool:
        has_other_forms = word in SYNONYMS or word in DATABASES or not word.isascii()
        return has_other_forms or word.lstrip(":") in self._lowered

    def mentions(self, subject: Sequence[str]) -> list[int]:
        """The sentences that name the subject, except those that tell the reader to leave it alone."""
        names, ports = _split(subject)
        if not self.sentences and (
            any(map(self._may_contain, ports)) or sum(map(self._may_contain, names)) >= _enough(names)
        ):
            self._index()
        rarest = sorted(names, key=lambda name: len(self._with_word.get(name, ())))[: len(names) - _enough(names) + 1]
        near = sorted({number for word in (*rarest, *ports) for number in self._with_word.get(word, ())})
        return [n for n in near if _is_named(self._words[n], names, ports) and not _has(HANDS_OFF, self.sentences[n])]

    def names(self, label: str, subject: Sequence[str]) -> list[int]:
        """The sentences that name a blocker, by its id or its subject."""
        if not self.sentences and self._may_contain(label.lower()):
            self._index()
        by_id = [n for n in self._with_word.get(label.lower(), ()) if mentions_id(self.sentences[n], label)]
        return sorted({*by_id, *self.mentions(subject)})

    def hands_over(self, label: str, subject: Sequence[str]) -> bool:
        """A brief that names a problem only to say "leave it alone" does not make its reader the owner."""
        pairs = ((*self.sentences[number : number + 2], "") for number in self.names(label, subject))
        return any(not (_has(HANDS_OFF, it) or _has(HAS_OWNER, it) or _has(LEAVE_IT, after)) for it, after, *_ in pairs)


def _implied(words: set[str]) -> set[str]:
    databases = DATABASES if "database" in words and not words & DATABASES else set()
    return words | databases | ({"login"} if "stage" in words and words & LOGIN_SIGNS else set())


def _enough(names: set[str]) -> int:
    return len(names) if len(names) < 4 else len(names) * 2 // 3 + 1


def _is_named(words: set[str], names: set[str], ports: set[str]) -> bool:
    if ports and any(word.startswith(":") for word in words):
        return bool(ports & words)
    found = names & words
    if not found or len(found) < _enough(names):
        return False
    # One plain name is easily mentioned in passing, so the sentence must also speak of trouble or repair.
    return len(found) > 1 or "_" in "".join(found) or not words.isdisjoint(REPAIR.split())


def mentions_id(text: str, blocker_id: str) -> bool:
    """Whether the text has the id as a word of its own: B1 is not in B12 or in a path."""
    return blocker_id.isalnum() and _has(rf"(?i)(?<![\w/]){blocker_id}(?!\w|\.\w)", text)


def is_fix_of(claim: str, report: str, label: str, subject: list[str]) -> bool:
    """An owner's claim of a fix counts, unless it is about another problem or the report takes it back."""
    wording = Wording(report)
    if naming := [wording.sentences[number] for number in wording.names(label, subject)]:
        return not _has(LEFT_UNDONE, naming[-1]) or naming[-1].strip() in claim
    touches_it = any(word.lstrip(":") in claim.lower() for word in subject) or _has(r"(?i)\bagain\b", claim)
    return touches_it or not _has(FIXED_ANOTHER, claim)


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text))
