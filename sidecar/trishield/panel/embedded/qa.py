"""Finds the text that best answers a question. The readers choose it together; each then says what it read there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from trishield.domain.panel import Quote
from trishield.inference.semantics import shared_semantics
from trishield.panel.embedded.calibration import Calibration, Prediction, Predictions, overlap
from trishield.panel.embedded.excerpts import EXCERPT_CHARS, Excerpt, joined
from trishield.panel.embedded.networks import Pointer, Ranker, Writer
from trishield.panel.embedded.questions import Question
from trishield.text.words import terms

MIN_CONFIDENCE = 0.15
"""Below this, nothing is reported. Ring 3's settings say how much an answer or a rival needs."""
FAIR = 0.4
SURE = 0.7
"""At this, the less relevant passages are not read."""
MIN_RELEVANCE = -4.0
RELEVANCE_SPREAD = 3.0
"""Once a text has given a fair answer, none that is this much less relevant is read."""
HOP_GAIN = 0.5
"""Two passages are read as one if together they are this much more relevant than the best alone."""
MAX_RANKED = 24
MAX_READ = 8
MAX_HOPS = 3
MIN_COVERAGE = 0.6
"""A reader says "no" to whatever a text leaves out, so a yes or no needs a text that covers the question."""


@dataclass(frozen=True, slots=True)
class RankedExcerpt:
    """One excerpt, or two that answer only together."""

    pieces: tuple[Excerpt, ...]
    relevance: float

    @property
    def text(self) -> str:
        return joined(self.pieces)


@dataclass(frozen=True, slots=True)
class QaAnswer:
    source: RankedExcerpt
    answer: str
    confidence: float


class QaEnsemble:
    def __init__(self, readers: Sequence[Pointer | Writer], ranker: Ranker) -> None:
        self.readers = readers
        self.ranker = ranker
        self._calibration = Calibration()

    def load(self) -> None:
        _ = self.ranker.model, [reader.model for reader in self.readers]

    def rank(self, question: Question, pieces: Sequence[Excerpt]) -> list[RankedExcerpt]:
        """Most relevant first."""
        if len(pieces) > MAX_RANKED:
            pieces = sorted(pieces, key=lambda piece: -question.coverage(piece.text))[:MAX_RANKED]
        alone = sorted((self._source(question, piece) for piece in pieces), key=lambda source: -source.relevance)
        hop = max(self._hops(question, alone), key=lambda source: source.relevance, default=None)
        return [hop, *alone] if hop and hop.relevance >= alone[0].relevance + HOP_GAIN else alone

    def find(self, question: Question, ranked: Sequence[RankedExcerpt]) -> QaAnswer | None:
        best: QaAnswer | None = None
        for source in self.worth_reading(ranked):
            outranked = best is not None and source.relevance < best.source.relevance - RELEVANCE_SPREAD
            if best and best.confidence >= (FAIR if outranked else SURE):
                break
            confidence, answer = self._calibration.best(question, self.read(question, source))
            if confidence > (best.confidence if best else MIN_CONFIDENCE):
                best = QaAnswer(source, answer, confidence)
        return best

    def decide(self, question: Question, pieces: Sequence[Excerpt], sought: str | None = None) -> QaAnswer | None:
        """A yes or a no from the most relevant text that covers the question, or the `sought` one from any such."""
        if sought is None:
            return next(self._verdicts(question, self.worth_reading(self.rank(question, pieces))), None)
        covering = (self._source(question, each) for each in pieces if question.coverage(each.text) >= MIN_COVERAGE)
        best: QaAnswer | None = None
        for found in self._verdicts(question, covering):
            if found.answer == sought and found.confidence > (best.confidence if best else 0):
                best = found
                if best.confidence >= SURE:
                    break
        return best

    def _verdicts(self, question: Question, sources: Iterable[RankedExcerpt]) -> Iterator[QaAnswer]:
        for source in sources:
            if source.relevance > 0 and question.coverage(source.text) >= MIN_COVERAGE:
                yes = self._probability_of_yes(question, source.text)
                yield QaAnswer(source, "yes" if yes > 0.5 else "no", max(yes, 1 - yes))

    def read(self, question: Question, source: RankedExcerpt) -> Predictions:
        by_kind: dict[str, list[Prediction]] = {}
        for reader in self.readers:
            by_kind.setdefault(reader.kind, []).append(reader.read(question.text, source.text))
        return Predictions(source.text, source.relevance, by_kind)

    def corroboration(self, question: Question, found: QaAnswer, ranked: Sequence[RankedExcerpt]) -> Iterator[Quote]:
        """Quotes from the other passages in which the first reader finds the same answer."""
        if question.offers_choice:
            return  # Every passage about an option names it.
        for source in ranked:
            piece, *others = source.pieces
            if others or piece in found.source.pieces or source.relevance < MIN_RELEVANCE:
                continue
            if terms(found.answer) <= terms(piece.body):
                reading = self.readers[0].read(question.text, piece.text)
                if overlap(reading.answer, found.answer):
                    yield piece.quote(question.text, found.answer)

    @staticmethod
    def worth_reading(ranked: Sequence[RankedExcerpt]) -> list[RankedExcerpt]:
        return [source for source in ranked[:MAX_READ] if source.relevance >= MIN_RELEVANCE]

    def _source(self, question: Question, *pieces: Excerpt) -> RankedExcerpt:
        return RankedExcerpt(pieces, self.ranker.relevance(question.topic, joined(pieces)))

    def _hops(self, question: Question, alone: Sequence[RankedExcerpt]) -> Iterator[RankedExcerpt]:
        """The best excerpt with each of the next that holds a part of the question which it lacks."""
        for other in alone[1 : 1 + MAX_HOPS]:
            pieces = (*alone[0].pieces, *other.pieces)
            text = joined(pieces)
            if len(text) <= EXCERPT_CHARS + 200 and question.coverage(text) > question.coverage(alone[0].text):
                yield self._source(question, *pieces)

    def _probability_of_yes(self, question: Question, text: str) -> float:
        for reader in self.readers:
            if isinstance(reader, Writer):
                prompt = f"{text}\n\nBased on the above text, {question.text}\n\nOPTIONS:\n- no\n- yes"
                return reader.choose(prompt, "yes", "no")[0]
        judgement = shared_semantics().judge(text, question.text)
        return judgement.entailment / (judgement.entailment + judgement.contradiction)
