"""Access control on the read path: who may ask, and which passages may be used for them (guarantee 4)."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from trishield.access.permissions import end_user, highest_tier, require, require_source
from trishield.access.readers import refusal, with_ledger_facts
from trishield.domain.decisions import Ruling
from trishield.domain.identity import Caller, Role
from trishield.domain.ids import PassageId
from trishield.domain.ledger import AccessSnapshot, DocumentRecord, State
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import Query
from trishield.domain.trust import SourceSet, Tier, TrustMap, author_name, source_name
from trishield.pipeline.executors import Executor
from trishield.pipeline.ports import Authority, Store
from trishield.pipeline.retrieve.stored_texts import StoredTexts, has_labels_of

_DOCUMENT = attrgetter("document_id")


def authorise(trust: TrustMap, caller: Caller, query: Query) -> Query:
    """The query as it will be run: for the verified end user, and with only sources that the caller may assert."""
    require(caller, Role.READ, query.tenant)
    # Checked before the ledger is asked, so that an error says nothing of what the ledger holds.
    for source in {candidate.source for candidate in query.candidates or ()}:
        require_source(caller, source_name(source))
    for tool in {source_name(result.source) for result in query.tool_results}:
        if trust.tool_tier(tool) > Tier.UNTRUSTED:
            require_source(caller, tool)
    user = end_user(caller, query.principal)
    return query if user is query.principal else replace(query, principal=user)


@dataclass(frozen=True, slots=True)
class Authorizer:
    store: Store
    trust: TrustMap
    served: frozenset[State]
    """The states in which a document is served."""
    authorities: Sequence[Authority]
    executor: Executor

    def admit_supplied(self, caller: Caller, query: Query) -> tuple[list[Passage], list[Ruling]]:
        """The candidates and tool results that may be used, with their tiers set, and a ruling on each other one."""
        candidates, trust = query.candidates or (), self.trust
        if not candidates and not query.tool_results:
            return [], []
        snapshot = self.store.access_snapshot(query.tenant, {candidate.document_id for candidate in candidates})
        without_ledger = AccessSnapshot({}, snapshot.revoked)
        readers, wanted = query.principal.readers, SourceSet.of(query.sources)

        def refuse(passage: Passage, by: AccessSnapshot) -> str | None:
            return refusal(passage, by, readers, self.served)

        def judge(claimed: Passage, head: DocumentRecord | None, texts: StoredTexts) -> tuple[Passage, str | None]:
            if head is None or not head.edition:
                return claimed, refuse(claimed, snapshot)
            known = replace(with_ledger_facts(claimed, head), tier=trust.tier(head.source))
            if reason := refuse(known, snapshot):
                return known, reason
            # An id proves nothing, since another document may bear it. Only the text shows whose a candidate is.
            edition = texts.latest_edition_with(head, claimed.text)
            if edition is None:
                reason = "deleted" if texts.has_unknown_past(head) else refuse(claimed, without_ledger)
                return _unproven(claimed, known), reason
            if edition != head.edition:
                return known, "outdated"
            reason, place = refuse(claimed, without_ledger), texts.place(head, claimed.text)
            known = replace(known, location=place.location, links=place.links)
            if known.tier > claimed.tier:
                if not _may_rise(caller, trust, texts, claimed, head):
                    return _unproven(claimed, known), reason
                known = replace(known, title=claimed.title and head.title, date=head.date)
            if reason is None or _is_disputed(claimed, known, head):
                return known, reason
            # The ledger opens its own text to this user, and nothing that the caller added.
            return replace(known, title=head.title, date=head.date, metadata=head.metadata), None

        judged: dict[PassageId, tuple[Passage, str | None]] = {}
        # One document's editions are in memory at a time.
        for document_id, own in groupby(sorted(candidates, key=_DOCUMENT), _DOCUMENT):
            head, texts = snapshot.heads.get(document_id), StoredTexts(self.store, query.tenant)
            for candidate in own:
                claimed = _as_claimed(caller, trust, candidate)
                passage, reason = judge(claimed, head, texts)
                if head and not reason and self._speaks_for(head, claimed):
                    passage = replace(passage, withheld=texts.withheld_in(head, passage))
                if passage.source in wanted and query.search_filter.admits_passage(passage, head):
                    judged[candidate.id] = passage, reason
        results = [judged[candidate.id] for candidate in candidates if candidate.id in judged]
        for result in query.tool_results:
            source = source_name(result.source)
            passage = replace(result, source=source, tier=trust.tool_tier(source))
            results.append((passage, refuse(passage, without_ledger)))
        refused = [Ruling(each.document_id, False, each.id, reasons=(reason,)) for each, reason in results if reason]
        return [passage for passage, reason in results if not reason], refused

    def _speaks_for(self, head: DocumentRecord, claimed: Passage) -> bool:
        """What the document withholds is cut from the candidate, unless that is of a higher tier (guarantee 1)."""
        outranked = bool(claimed.source) and claimed.tier > self.trust.tier(head.source)
        return head.withheld > 0 and not outranked and State.QUARANTINED not in self.served

    async def ask_authorities(self, query: Query, passages: Sequence[Passage]) -> dict[PassageId, Ruling]:
        """A ruling on each passage that a live authority refuses."""
        documents = _without_tool_results(query, passages) if self.authorities else []
        authorities = self.authorities if documents else ()
        replies = await asyncio.gather(
            *(each.refused(query.tenant, query.principal, documents) for each in authorities)
        )
        return {
            passage.id: Ruling(passage.document_id, False, passage.id, reasons=(f"refused_by_{authority.name}",))
            for authority, refused in zip(authorities, replies, strict=True)
            for passage in documents
            if passage.id in refused
        }

    async def any_refused(self, query: Query, passages: Sequence[Passage]) -> bool:
        """The check before release. The ledger is asked last, so that its answer is the freshest."""
        if not passages:
            return False
        if await self.ask_authorities(query, passages):
            return True

        def ledger_refuses() -> bool:
            ids = {passage.document_id for passage in _without_tool_results(query, passages)}
            snapshot, readers = self.store.access_snapshot(query.tenant, ids), query.principal.readers
            return any(refusal(each, snapshot, readers, self.served) for each in passages)

        return await self.executor.run(ledger_refuses)


def _as_claimed(caller: Caller, trust: TrustMap, candidate: Passage) -> Passage:
    source = source_name(candidate.source)
    claimed = replace(candidate, source=source, tier=trust.tier(source))
    return claimed if caller.author is None else replace(claimed, author="", claimed_author=claimed.author)


def _unproven(claimed: Passage, known: Passage) -> Passage:
    """Text that is not shown to be the document's gains nothing from its id: no tier, and no other author's voice."""
    author = author_name(claimed.named_author)
    same_origin = claimed.source in ("", known.source) and author in ("", author_name(known.author))
    if known.tier < claimed.tier or (known.tier == claimed.tier and same_origin):
        return replace(known, readers=claimed.readers or known.readers)
    return replace(claimed, edition=known.edition, version=known.version)


def _is_disputed(claimed: Passage, known: Passage, head: DocumentRecord) -> bool:
    """The text is the document's, but the candidate may be another that shares it, so its own readers apply too."""
    if claimed.source in ("", head.source):
        return known.tier < claimed.tier
    return known.tier <= claimed.tier or not has_labels_of(claimed, head)


def _may_rise(caller: Caller, trust: TrustMap, texts: StoredTexts, claimed: Passage, head: DocumentRecord) -> bool:
    """Whether a piece of a document's text takes the document's tier, which is above its own."""
    if trust.tier(head.source) > highest_tier(caller, trust) and not has_labels_of(claimed, head):
        return False
    # What came through another channel may have been cut to say something else.
    return not claimed.source or texts.holds_sentences(head, claimed.text)


def _without_tool_results(query: Query, passages: Sequence[Passage]) -> list[Passage]:
    results = {result.id for result in query.tool_results}
    return [passage for passage in passages if passage.id not in results]
