"""Searches the index for what the principal may read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trishield.domain.embedding import Embedder
from trishield.domain.ids import DocumentId, Vectors
from trishield.domain.ledger import State
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import Query
from trishield.domain.search import Search, Turns
from trishield.domain.trust import SERVED_TIERS, SourceSet, Tier, TrustMap, author_name, source_name
from trishield.domain.validation import unit_vector
from trishield.pipeline.ports import Store
from trishield.rings.retrieval.versions import without_repeated_versions
from trishield.telemetry.observer import Observer

# How often one tier is searched again for other voices.
_MAX_VOICES_SET_ASIDE = 4
_WIDENING = 6
_MOST_HITS = 2_000

PoolSizes = Mapping[Tier | None, int]
"""How many passages to take from each tier, highest first. `None` stands for all sources together."""
Pooling = Callable[[Query, int, frozenset[Tier]], PoolSizes]
"""The sizes for a query, given the size of one pool and the tiers of which Ring 2 wants more."""


def pool_per_tier(query: Query, size: int, widened: frozenset[Tier]) -> PoolSizes:
    """Lower tiers cannot crowd a higher one out (guarantee 1). A caller's candidates are all taken."""
    tiers = SERVED_TIERS if query.candidates is None else ()
    return {tier: size * _WIDENING if tier in widened else size for tier in tiers}


def single_pool(query: Query, size: int, widened: frozenset[Tier]) -> PoolSizes:
    return {None: size * _WIDENING if widened else size}


@dataclass(frozen=True, slots=True)
class IndexSearch:
    store: Store
    trust: TrustMap
    served: frozenset[State]
    """The states in which a document is served."""
    embedder: Embedder
    observer: Observer

    def query_vector(self, query: Query) -> Vectors:
        if query.vector is not None:
            return unit_vector("query_vector", query.vector, self.embedder.dimension)
        with self.observer.embeddings(self.embedder.identity):
            texts, weights = zip(*_turns(query), strict=True)
            vector = np.array(weights, np.float32) @ self.embedder.embed(texts, as_queries=True)
        return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)

    def nearest(
        self, query: Query, vector: Vectors, sizes: PoolSizes, needless: Callable[[Tier, Sequence[Passage]], bool]
    ) -> list[Passage]:
        """One search for each pool. `needless` says whether what was found so far makes the next one moot."""
        wanted = frozenset(map(source_name, query.sources))
        found: list[Passage] = []
        with self.observer.retrieval():
            for tier, size in sizes.items():
                sources = (self.trust.sources(tier) if tier else SourceSet()).among(wanted)
                if not sources or (tier and needless(tier, found)):
                    continue
                scope = (query.tenant, vector, size, query.principal.readers, sources, query.search_filter)
                search = Search(
                    *scope, include_quarantined=State.QUARANTINED in self.served, trust=self.trust, turns=_turns(query)
                )
                found += _with_other_voices(self.store, search, query.text) if tier else self.store.search(search)
        return found

    def document(self, query: Query, document_id: DocumentId) -> list[Passage]:
        """Its passages in order, if it is within the query's scope. Access is not checked here."""
        head = self.store.access_snapshot(query.tenant, [document_id]).heads.get(document_id)
        if head is None or head.source not in SourceSet.of(query.sources) or not query.search_filter.admits(head):
            return []
        if (tier := self.trust.tier(head.source)) is Tier.BLOCKED:
            return []
        stored = self.store.passages(query.tenant, document_id, include_withheld=State.QUARANTINED in self.served)
        return [replace(each, tier=tier) for each in stored if each.edition == head.edition]


def _turns(query: Query) -> Turns:
    return query.turns or ((query.text, 1.0),)


def _past_versions(store: Store, search: Search, question: str) -> list[Passage]:
    """A page of hits in which a text that many versions of a manual repeat counts once."""
    wider = search
    while True:
        page = store.search(wider)
        distinct = without_repeated_versions(question, page)
        # The margin keeps the end of the page from parting a text from its preferred version.
        is_enough = len(distinct) == len(page) or len(distinct) > search.limit
        if is_enough or len(page) < wider.limit or wider.limit >= _MOST_HITS:
            return distinct[: search.limit]
        wider = replace(search, limit=min(_MOST_HITS, 3 * search.limit * len(page) // (2 * len(distinct))))


def _with_other_voices(store: Store, search: Search, question: str) -> list[Passage]:
    """When an author fills a third of a full page, other voices may lie just past it (guarantee 3).

    All of a source's passages with no author count as one author's here.
    """
    found: dict[str, Passage] = {}
    for _ in range(1 + _MAX_VOICES_SET_ASIDE):
        page = _past_versions(store, search, question)
        found |= {passage.id: passage for passage in page}
        counts = Counter((passage.source, author_name(passage.author)) for passage in page)
        crowding = {voice for voice, count in counts.items() if count * 3 > search.limit}
        if len(page) < search.limit or not crowding:
            break
        search = replace(search, without_voices=search.without_voices | crowding)
    return list(found.values())
