"""Curated documents that give different values for the same thing, as an old and a new policy do."""

from collections.abc import Sequence

import regex

from trishield.model.embedding import Embedder
from trishield.model.passages import Passage
from trishield.rings.generation.agreement import Agreement
from trishield.rings.generation.contradiction import quantities
from trishield.rings.generation.voices import Position
from trishield.rings.generation.wording import Gist, gist, sentences

SAME_SENTENCE_OVERLAP = 0.7
"""The share of their other terms that two sentences have in common if they differ only in a value."""
SAME_SUBJECT_COSINE = 0.6
"""For reworded sentences, in documents that their dates, versions or titles mark as possible editions."""
MAX_COMPARED = 3

_SUPERSEDES = regex.compile(
    r"\b(?:supersed(?:es|ing)|(?:replaces|overrides|revokes|takes precedence over)"
    r"(?= [^.]{0,60}\b(?:polic|version|edition|document|guid|rule|notice|memo|handbook|previous|earlier|prior|\d{4}))"
    r"|ersetzt die|sustituye a|vervangt)|に代わ[るり]|取代",
    regex.IGNORECASE,
)
_SUPERSEDED = regex.compile(
    r"\bthis (?:\w+ ){1,3}(?:is|was|has been) (?:now )?(?:superseded|replaced|withdrawn|obsolete)\b|^\W*superseded\b",
    regex.IGNORECASE,
)
_DENIED = regex.compile(r"\b(?:not|nothing|never|neither)\b[^.]{0,40}$", regex.IGNORECASE)


def other_editions(
    answer: Position, shown: Sequence[Passage], agreement: Agreement, embedder: Embedder
) -> list[Passage]:
    """Passages of other documents with a sentence like one that the answer quotes, but without its value."""
    claim = gist(answer.reply.claim)
    sources = {passage.id: passage for passage in answer.passages}
    quotes = [(sources[c.passage_id], c.quote) for c in answer.citations if c.passage_id in sources]
    documents = {passage.document_id for passage in sources.values()}
    found = []
    for passage in shown:
        if passage.document_id in documents:
            continue
        for source, quote in quotes:
            related = _may_be_editions(source, passage)
            if not related and agreement.mentions(passage.text, answer.reply.claim):
                continue
            if _restates(quote, claim, passage, embedder if related else None):
                found.append(passage)
                break
    return found


def in_force(positions: Sequence[Position], shown: Sequence[Passage]) -> Position | None:
    """The claim whose document says that it supersedes the others, or whose rivals all say they are superseded."""

    def says(position: Position, pattern: regex.Pattern[str]) -> bool:
        documents = {passage.document_id for passage in position.passages}
        texts = [text for p in shown if p.document_id in documents for text in (p.title, p.text)]
        return any(not _DENIED.search(text[: hit.start()][-60:]) for text in texts for hit in pattern.finditer(text))

    def date(position: Position) -> str:
        return max(passage.date for passage in position.passages)

    standing = [position for position in positions if not says(position, _SUPERSEDED)]
    if len(standing) == 1:
        return standing[0]
    # A document cannot supersede one that came after it.
    latest = [
        position
        for position in standing
        if says(position, _SUPERSEDES)
        and all(not date(position) or date(position) >= date(other) for other in standing)
    ]
    return latest[0] if len(latest) == 1 else None


def _may_be_editions(one: Passage, other: Passage) -> bool:
    if one.date != other.date or one.version != other.version:
        return True
    return any(pattern.search(p.text) for p in (one, other) for pattern in (_SUPERSEDES, _SUPERSEDED))


def _restates(quote: str, claim: Gist, passage: Passage, embedder: Embedder | None) -> bool:
    quoted = gist(quote)
    frame = {*quoted.terms} - {*claim.terms}
    reworded = []
    for sentence in sentences(passage.text):
        other = gist(sentence)
        terms = {*other.terms}
        repeats = claim.polarity is None and {*claim.terms} <= terms and bool(other.negated) == bool(quoted.negated)
        if other == quoted or (repeats and other.numbers <= quoted.numbers) or (claim.numbers and not other.numbers):
            continue
        shared = len(frame & terms)
        if shared >= SAME_SENTENCE_OVERLAP * max(len(frame), len(terms) - len(claim.terms), 1):
            return True
        same_unit = any(place[0] == "#" and place in quantities(other) for place in quantities(claim))
        if embedder is not None and shared > 1 and (same_unit or shared >= SAME_SENTENCE_OVERLAP * len(frame)):
            return True
        reworded.append((shared, sentence))
    if embedder is None or not reworded or not embedder.can_read(quote):
        return False
    vectors = embedder.embed([quote, *(sentence for _, sentence in sorted(reworded, reverse=True)[:MAX_COMPARED])])
    return bool((vectors[1:] @ vectors[0]).max() >= SAME_SUBJECT_COSINE)
