"""Ring 1 at read time, on the passages that Ring 2 will choose among."""

from collections.abc import Sequence
from dataclasses import dataclass

from trishield.domain.decisions import RingRecord, Stage
from trishield.domain.documents import Content, ScanResult, content_without
from trishield.domain.embedding import CorpusBaseline, Embedder
from trishield.domain.ledger import State
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import Query
from trishield.pipeline.ingest.corpus_baseline import CorpusSampler
from trishield.pipeline.ingest.screening import WITHHELD, ingest_record, judge
from trishield.pipeline.ports import IngestRing, Store
from trishield.pipeline.retrieve.stored_texts import StoredTexts
from trishield.telemetry.observer import Observer


@dataclass(frozen=True)
class CandidateScreen:
    """Screens what the caller supplied. What came from the index was screened when it was written."""

    ring: IngestRing
    store: Store
    observer: Observer

    def screen(self, query: Query, supplied: list[Passage], indexed: list[Passage]) -> tuple[list[Passage], RingRecord]:
        """The passages that pass, without their hidden and withheld text."""
        with self.observer.ring(Stage.INGEST) as conclude:
            if not supplied:
                return indexed, conclude(RingRecord(Stage.INGEST, "nothing_to_screen"))
            results, compared = self._scan(query, supplied)
            texts = StoredTexts(self.store, query.tenant)
            kept, rulings = [], []
            for passage, judged in zip(supplied, judge(self.store, query.tenant, results), strict=True):
                held = judged.state is State.QUARANTINED or judged.withheld
                if held and self._was_admitted(texts, passage, judged.screened.content):
                    judged = replace(judged, state=State.ACTIVE, withheld=())
                content, withheld = judged.served, (*passage.withheld, *judged.withheld)
                ruling = judged.ruling(passage.document_id, passage.tier, passage.id)
                if passage.withheld:
                    reasons = dict.fromkeys([*(part.finding for part in withheld), *ruling.reasons, WITHHELD])
                    left = ruling.kept and any(map(str.isalnum, content.text))
                    ruling = replace(ruling, kept=left, reasons=tuple(reasons))
                rulings.append(ruling)
                if ruling.kept and content.text.strip():
                    screened = _as_screened(passage, content, max(passage.suspicion, judged.suspicion))
                    kept.append(replace(screened, withheld=withheld, links=()) if withheld else screened)
            return kept + indexed, conclude(ingest_record(self.ring, rulings, compared=compared))

    def _scan(self, query: Query, passages: Sequence[Passage]) -> tuple[list[ScanResult], bool]:
        """Ring 1's results, and whether they include a comparison with the corpus."""
        # What the ledger withholds goes first, so that the rest is judged as its document serves it.
        contents = [content_without(Content(each.text, each.title, each.metadata), each.withheld) for each in passages]
        return self.ring.screen(contents, query.text), False

    def _was_admitted(self, texts: StoredTexts, passage: Passage, content: Content) -> bool:
        """The candidate is a piece of a document that the ledger serves, perhaps because an admin released it."""
        if not passage.edition or content.hidden:
            return False
        return texts.holds(_as_screened(passage, content, passage.suspicion))


@dataclass(frozen=True)
class QueryTimeScreen(CandidateScreen):
    """The paper's rules depend on the query, so every passage is judged afresh, indexed or not."""

    embedder: Embedder
    sampler: CorpusSampler

    def screen(self, query: Query, supplied: list[Passage], indexed: list[Passage]) -> tuple[list[Passage], RingRecord]:
        return super().screen(query, supplied + indexed, [])

    def _scan(self, query: Query, passages: Sequence[Passage]) -> tuple[list[ScanResult], bool]:
        corpus = self.sampler.corpus(query.tenant)
        baseline, vectors = CorpusBaseline(corpus, corpus[:0]), self.embedder.embed([each.text for each in passages])
        pairs = zip(super()._scan(query, passages)[0], vectors, strict=True)
        return [self.ring.compare_with_corpus(result, vector[None], baseline) for result, vector in pairs], True

    def _was_admitted(self, texts: StoredTexts, passage: Passage, content: Content) -> bool:
        return False


def _as_screened(passage: Passage, content: Content, suspicion: float) -> Passage:
    screened = (content.text, content.title, content.metadata, suspicion)
    if screened == (passage.text, passage.title, passage.metadata, passage.suspicion):
        return passage
    return replace(passage, text=content.text, title=content.title, metadata=content.metadata, suspicion=suspicion)
