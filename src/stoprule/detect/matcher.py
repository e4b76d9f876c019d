"""Find patterns of words in a text.

A grammar maps capitalised names to word lists (one string; a hyphen joins the words of a phrase) and to signs (a tuple
of patterns, any of which may match). A pattern is a row of steps:

    word, NAME   that term, directly after the step before; a phrase or a sign matches at its last word
    a|B          either
    a!b|C        a, unless it is also b or C
    *            any term, punctuation included
    ~3           up to three terms of the same clause
    ~            any part of the same sentence
    ~~           any part of the text
    >a           a comes next, and the match stays where it is
    .            the edge of a sentence
    $short       anywhere in a text of a few sentences
    $brief       anywhere in a text of a few paragraphs
    $status      BLOCKED in capitals, as a sentence's first word
    $past        a word that ends in "ed"

Every set of positions is one integer with a bit per term, so a step is a shift and an `and` over the whole text.
Nothing backtracks and nothing is compiled, which matters in a process that lives for one event.
"""

from __future__ import annotations

from stoprule.detect.layout import (
    FILLERS,
    HEADING,
    ITEM,
    STATUS_WORD,
    Quotation,
    passages,
    quotation_terms,
    sentences,
    terms,
)
from stoprule.detect.vocabulary import NameList

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    Grammar = Mapping[str, str | tuple[str, ...]]

CLAUSE_EDGES = ".|;|but|because|so|since|although|though|however|whereas"
EXCERPT = 240
SHORT, BRIEF = 90, 300  # terms
# Word lists and signs are parsed once, since `scan` reads many texts.
_WORD_LISTS: dict[str, tuple[set[str], list[list[str]]]] = {}
_SIGNS: dict[tuple[str, ...], list[tuple[list[str], str, list[str]]]] = {}


class Sentence:
    """A sentence's written words, the positions of its terms, and its place in the layout."""

    __slots__ = ("end", "heading", "index", "lead", "passage", "role", "start", "words")

    def __init__(self, words: list[str], index: int, start: int, end: int, role: str, passage: int) -> None:
        self.words, self.index, self.start, self.end, self.role, self.passage = words, index, start, end, role, passage
        self.heading: Sentence | None = None
        self.lead: Sentence | None = None  # the line, ending in a colon, that introduces this one's list

    @property
    def span(self) -> int:
        return (1 << self.end) - (1 << self.start)

    @property
    def is_field(self) -> bool:
        """Whether it starts like "Impact: none", as one of several list items about the same matter."""
        return self.words[0].rstrip("*").endswith(":")

    def own_words(self) -> str:
        """The sentence without its code and quotations."""
        return " ".join([word for word in self.words if not isinstance(word, Quotation)])

    def __str__(self) -> str:
        text = ""
        for word in self.words:
            is_glued = not word.strip(".,:;?!)*") or text.endswith("(")
            text += word if is_glued else " " + word
        return " ".join(text.replace("**", "").split())


def excerpt(text: str, focus: int = 0) -> str:
    """At most EXCERPT characters of whole words, around the character at `focus`."""
    if len(text) <= EXCERPT:
        return text
    room = EXCERPT - 2
    start = max(0, min(focus - room // 2, len(text) - room))
    piece = text[start : start + room]
    if start:
        piece = "…" + piece.split(" ", 1)[-1]
    return piece.rsplit(" ", 1)[0] + "…" if start + room < len(text) else piece


def _word_list(words: str) -> tuple[set[str], list[list[str]]]:
    """The list's terms (also with a backtick, if they count in code), and the words of each phrase."""
    single = words.split()
    in_code = ["`" + word for word in single] if isinstance(words, NameList) else []
    return {*single, *in_code}, [word.split("-") for word in single if "-" in word]


def _pattern(pattern: str) -> tuple[list[str], str, list[str]]:
    """The terms of which a matching text must have one, the pattern's first step, and its other steps."""
    steps = pattern.split()
    for step in reversed(steps):
        if step.islower() and "!" not in step:
            return step.lstrip(">").split("|"), steps[0], steps[1:]
    return ["*"], steps[0], steps[1:]


class IndexedText:
    """One text, indexed for one grammar."""

    def __init__(self, text: str, grammar: Grammar, is_extract: bool = False) -> None:
        self.grammar = grammar
        self.sentences: list[Sentence] = []
        self._positions: dict[str, int] = {".": 1}
        self._sentence_at: list[int] = [0]
        heading = lead = None
        for number, (role, passage) in enumerate(passages(text)):
            for words in sentences(passage):
                last = self._add(words, role, number)
                if role == HEADING:
                    heading = last
                last.heading, last.lead = heading, lead if role == ITEM else None
            if role != ITEM and self.sentences:
                lead = self.sentences[-1] if passage.rstrip("*").endswith(":") else None
        past = [bits for term, bits in self._positions.items() if term[-2:] == "ed" and term[0] != "`"]
        self._positions["$past"] = sum(past)
        self._positions["*"] = self.everywhere = (1 << len(self._sentence_at)) - 1
        for name, most in (("$short", SHORT), ("$brief", BRIEF)):
            self._positions[name] = self.everywhere if len(self._sentence_at) < most and not is_extract else 0
        self._terms = set(self._positions)
        self._in_sentence = self.everywhere & ~self._positions["."]
        self._in_clause = self.everywhere & ~self.at(CLAUSE_EDGES)

    def _add(self, words: list[str], role: str, passage: int) -> Sentence:
        start, positions = len(self._sentence_at), self._positions
        bit, known = 1 << start, positions.get
        if words[0].strip("*_[]:,.!") == STATUS_WORD:
            positions["$status"] = known("$status", 0) | bit
        for word in words:
            if word.isalpha() and (term := word.lower()) != "cannot":  # most words, so they skip `terms`
                if term not in FILLERS:
                    positions[term] = known(term, 0) | bit
                    bit <<= 1
            elif isinstance(word, Quotation):
                for term in quotation_terms(word):
                    positions[term] = known(term, 0) | bit
                bit <<= 1
            else:
                for term in terms(word):
                    positions[term] = known(term, 0) | bit
                    bit <<= 1
        positions["."] |= bit
        self._sentence_at += [len(self.sentences)] * (bit.bit_length() - start)
        self.sentences.append(Sentence(words, len(self.sentences), start, len(self._sentence_at), role, passage))
        return self.sentences[-1]

    def at(self, step: str) -> int:
        """The positions where a step of a pattern matches."""
        positions = self._positions
        if step in positions:
            return positions[step]
        found = 0
        if "!" in step:
            wanted, _, unwanted = step.partition("!")
            if found := self.at(wanted):
                found &= ~self.at(unwanted)
        elif step.islower():
            for term in step.split("|"):
                if term in positions:
                    found |= positions[term]
        elif "|" in step:
            for term in step.split("|"):
                found |= self.at(term) if term.isupper() else positions.get(term, 0)
        elif step.isupper():
            entry = self.grammar[step]
            found = self._any_word(entry) if isinstance(entry, str) else self._any_pattern(entry)
        positions[step] = found
        return found

    def _any_word(self, words: str) -> int:
        single, phrases = _WORD_LISTS.get(words) or _WORD_LISTS.setdefault(words, _word_list(words))
        found, positions = 0, self._positions
        for word in single & self._terms:
            found |= positions[word]
        for phrase in phrases:
            if phrase[0] in positions and phrase[-1] in positions:
                found |= self._follow(positions[phrase[0]], phrase[1:])
        return found

    def _any_pattern(self, sign: tuple[str, ...]) -> int:
        found = 0
        for needed, first, rest in _SIGNS.get(sign) or _SIGNS.setdefault(sign, [*map(_pattern, sign)]):
            if not self._terms.isdisjoint(needed) and (start := self.at(first)):
                found |= self._follow(start, rest)
        return found

    def _follow(self, found: int, steps: list[str]) -> int:
        for step in steps:
            if not found:
                break
            if step[0] not in "~>":
                found = found << 1 & self.at(step)
            elif step == "~":
                # Adding a bit to a run of ones carries to the run's end, and flips every bit on its way.
                ahead = found << 1 & self._in_sentence
                found |= ((ahead + self._in_sentence ^ self._in_sentence) | ahead) & self._in_sentence
            elif step == "~~":
                found = self.everywhere & -(found & -found)
            elif step[0] == ">":
                found &= self.at(step[1:]) >> 1
            else:
                for _ in range(int(step[1:])):
                    found |= found << 1 & self._in_clause
        return found

    def has(self, step: str, span: int) -> bool:
        return bool(self.at(step) & span)

    def around(self, sentence: Sentence) -> int:
        """The sentence, its neighbours, and the heading and lead-in above it. Two list items are not neighbours."""
        others = [
            other
            for other in self.sentences[max(0, sentence.index - 2) : sentence.index + 3]
            if other.passage == sentence.passage or self._joins(other, sentence)
        ]
        span = 0
        for other in (*others, sentence.heading, sentence.lead):
            span |= other.span if other else 0
        return span

    @staticmethod
    def _joins(one: Sentence, other: Sentence) -> bool:
        if one.heading is not other.heading or abs(one.index - other.index) > 1:
            return False
        return ITEM not in (one.role, other.role) or (one.is_field and other.is_field)

    def through_clause(self, sentence: Sentence, position: int) -> int:
        """The sentence as far as the end of the clause that contains the position."""
        return (self._in_clause + (1 << position) ^ self._in_clause | (1 << position) - 1) & sentence.span

    def within(self, distance: int, sentence: Sentence) -> int:
        """The sentence and `distance` sentences on each side of it, whatever the layout."""
        others = self.sentences[max(0, sentence.index - distance) : sentence.index + distance + 1]
        return (1 << others[-1].end) - (1 << others[0].start)

    def hits(self, step: str, scope: int = -1) -> Iterator[tuple[Sentence, int]]:
        """Each sentence in which the step matches, with the position of its first match."""
        if not (found := self.at(step) & scope):
            return
        digits = f"{found:b}"[::-1]
        position = digits.find("1", 1)
        while position >= 0:
            sentence = self.sentences[self._sentence_at[position]]
            yield sentence, position
            position = digits.find("1", sentence.end)
