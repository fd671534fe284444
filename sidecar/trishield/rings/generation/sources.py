"""All that an answer may rest on, read when it is first needed; and which figures and names it gives."""

from collections.abc import Sequence
from functools import cached_property

import regex

from trishield.domain.passages import Passage
from trishield.rings.generation.commands import Commands
from trishield.rings.generation.evidence import Evidence, Sentence, read_sentences
from trishield.rings.generation.statements import Statement, is_figure, parse

_SMALL_NUMBER = regex.compile(
    r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|first|second|third|fourth|fifth|twice)\b", regex.I
)
_ADJECTIVE_ENDING = regex.compile(r"(?:i?an?|n|ese|ish|ic|i|y|e)?s?$")
_LONG_NAME = regex.compile(r"(?:\p{Lu}\p{Ll}++(?: of| and)? ?){2,6}")
_OTHER_SEPARATORS = str.maketrans(".,", ",.")


class Sources:
    def __init__(self, passages: Sequence[Passage], said: Sequence[str]) -> None:
        self.passages = passages
        self._said = said

    @cached_property
    def by_passage(self) -> list[list[Sentence]]:
        return [read_sentences((passage.title, passage.text), passage) for passage in self.passages]

    @cached_property
    def written(self) -> Evidence:
        return Evidence([sentence for read in self.by_passage for sentence in read])

    @cached_property
    def mentioned(self) -> Evidence:
        """The whole conversation."""
        return Evidence(read_sentences(self._said))

    @cached_property
    def asserted(self) -> Evidence:
        """The conversation without its questions."""
        return Evidence([each for each in self.mentioned.sentences if not each.statement.is_question])

    @cached_property
    def order(self) -> dict[Sentence, int]:
        return {each: place for place, each in enumerate((*self.mentioned.sentences, *self.written.sentences))}

    @cached_property
    def commands(self) -> Commands:
        return Commands([*(f"{each.title}\n{each.text}" for each in self.passages), *self._said], self._said)

    def unknown_figures(self, statement: Statement, *, translated: bool) -> list[str]:
        """A small number in words may count the answer's own items, so it need not be there unless it has a unit."""
        if not any(map(is_figure, statement.terms)):
            return []
        counts = parse(" , ".join(_SMALL_NUMBER.findall(statement.text))).terms
        unknown = []
        for clause in statement.clauses:
            for place, term in enumerate(clause.terms):
                if not is_figure(term):
                    continue
                ours = ("", "") if translated else clause.measure(place)
                spellings = [term, term.removesuffix(":00")]
                spellings += parse(term.translate(_OTHER_SEPARATORS)).terms[:1] if translated else ()
                given = (
                    m for each in (self.written, self.mentioned) for s in spellings for m in each.measures.get(s, ())
                )
                fits = any(all(a == b or not (a and b) for a, b in zip(ours, theirs, strict=True)) for theirs in given)
                if not fits and (ours[0] or term not in counts):
                    unknown.append(term)
        return unknown

    def gives_name(self, term: str, word: str, statement: Statement) -> bool:
        """As it is, as an adjective such as "Italian", or as the initials or the long form of a name that it gives."""
        if term in self.written or term in self.mentioned or _root(word) in self._roots:
            return True
        for name in _LONG_NAME.findall(statement.text):
            if term in parse(name).terms and "".join(filter(str.isupper, name)).lower() in self._capitalised:
                return True
        return word.upper() in statement.text.replace(".", "") and word in self._initials

    @cached_property
    def _capitalised(self) -> set[str]:
        return {word for sentence in self.order for word in sentence.statement.capitalised}

    @cached_property
    def _roots(self) -> set[str]:
        return {root for word in self._capitalised if len(root := _root(word)) > 3}

    @cached_property
    def _initials(self) -> set[str]:
        names = (name for sentence in self.order for name in _LONG_NAME.findall(sentence.statement.text))
        runs = {"".join(filter(str.isupper, name)).lower() for name in names}
        return {run[start:end] for run in runs for start in range(len(run)) for end in range(start + 2, len(run) + 1)}


def _root(word: str) -> str:
    return _ADJECTIVE_ENDING.sub("", word, count=1)
