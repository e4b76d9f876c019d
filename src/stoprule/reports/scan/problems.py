"""Numbers the problems, so that reports which the hook would join into one blocker get one number."""

from __future__ import annotations

from collections import OrderedDict

from stoprule.core import blockers as rules
from stoprule.core.model import Blocker, Reading

LATEST = 6  # problems tried for each word; trying all would take quadratic time
WORDS = 50_000  # remembered, the least recently seen going first


class Problems:
    def __init__(self) -> None:
        self._count = 0
        self._by_word: OrderedDict[str, list[Blocker]] = OrderedDict()

    def number(self, reading: Reading) -> int:
        words = [" ".join(reading.subject) + ".", *reading.subject]  # the whole subject is the surest way back
        known = (problem for word in words for problem in self._by_word.get(word, ()))
        problem = next((each for each in known if rules.same(each, reading)), None)
        if not problem:
            self._count += 1
            facts = {name: getattr(reading, name) for name in ("verdict", "kind", "evidence", "subject")}
            problem = Blocker(id=self._count, project="", **facts)
        for word in words:
            others = [each for each in self._by_word.pop(word, ()) if each is not problem]
            self._by_word[word] = [problem, *others[: LATEST - 1]]
            if len(self._by_word) > WORDS:
                self._by_word.popitem(last=False)
        return problem.id
