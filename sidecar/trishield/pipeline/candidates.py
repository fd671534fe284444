"""Ring 1 at read time, for text that did not come from the index."""

from collections.abc import Sequence
from dataclasses import replace

from trishield.model.decisions import RingRecord, Stage
from trishield.model.documents import Content
from trishield.model.embedding import Surroundings
from trishield.model.ledger import State
from trishield.model.passages import Passage
from trishield.model.requests import Query
from trishield.pipeline.parts import Parts
from trishield.pipeline.placing import Placer
from trishield.pipeline.ports import IngestRing
from trishield.pipeline.screening import ingest_record, judge
from trishield.pipeline.stored_texts import StoredTexts


class CandidateScreen:
    def __init__(self, parts: Parts, ring: IngestRing, placer: Placer) -> None:
        self._parts = parts
        self._ring = ring
        self._placer = placer

    def screen(self, query: Query, passages: Sequence[Passage]) -> tuple[list[Passage], RingRecord]:
        """The passages that pass, with hidden text stripped."""
        parts, ring = self._parts, self._ring
        with parts.observer.ring(Stage.INGEST) as conclude:
            if not passages:
                return [], conclude(RingRecord(Stage.INGEST, "nothing_to_screen"))
            results = ring.screen([Content(each.text, each.title, each.metadata) for each in passages], query.text)
            if ring.judges_at_query_time:
                corpus = self._placer.corpus(query.tenant)
                around, vectors = Surroundings(corpus, corpus[:0]), parts.embedder.embed([p.text for p in passages])
                results = [ring.place(each, row[None], around) for each, row in zip(results, vectors, strict=True)]
            texts = StoredTexts(parts.store, query.tenant)
            kept, rulings = [], []
            for passage, judged in zip(passages, judge(parts.store, query.tenant, results), strict=True):
                content = judged.screened.content
                if judged.state is State.QUARANTINED and self._was_admitted(texts, passage, content):
                    judged = replace(judged, state=State.ACTIVE)
                rulings.append(judged.ruling(passage.document_id, passage.tier, passage.id))
                if judged.state is State.ACTIVE and content.text.strip():
                    kept.append(_as_screened(passage, content, max(passage.suspicion, judged.screened.suspicion)))
            return kept, conclude(ingest_record(ring, rulings, placed=ring.judges_at_query_time))

    def _was_admitted(self, texts: StoredTexts, passage: Passage, content: Content) -> bool:
        """The candidate is a piece of a document that the ledger serves, perhaps because an admin released it."""
        if not passage.edition or content.hidden or self._ring.judges_at_query_time:
            return False
        return texts.holds(_as_screened(passage, content, passage.suspicion))


def _as_screened(passage: Passage, content: Content, suspicion: float) -> Passage:
    screened = (content.text, content.title, content.metadata, suspicion)
    if screened == (passage.text, passage.title, passage.metadata, passage.suspicion):
        return passage
    return replace(passage, text=content.text, title=content.title, metadata=content.metadata, suspicion=suspicion)
