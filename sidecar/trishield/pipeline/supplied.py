"""Access control for passages that the caller supplies: its candidates and its tools' results."""

from dataclasses import replace

from trishield.access.permissions import highest_tier
from trishield.access.readers import refusal, with_ledger_facts
from trishield.model.decisions import Ruling
from trishield.model.identity import Caller
from trishield.model.ledger import Standing
from trishield.model.passages import Passage
from trishield.model.requests import Query
from trishield.model.trust import SourceSet, source_name
from trishield.pipeline.parts import Parts
from trishield.pipeline.stored_texts import StoredTexts


def admit_supplied(
    parts: Parts, caller: Caller, query: Query, *, serve_quarantined: bool
) -> tuple[list[Passage], list[Ruling]]:
    """Those that may be used, with their tiers set, and a ruling on each of the others."""
    candidates, trust = query.candidates or (), parts.trust
    if not candidates and not query.tool_results:
        return [], []
    standing = parts.store.standing(query.tenant, {candidate.document_id for candidate in candidates})
    without_ledger = Standing({}, standing.revoked)
    readers, wanted = query.principal.readers, SourceSet.of(query.sources)
    texts = StoredTexts(parts.store, query.tenant)
    admitted, refused = [], []

    def rule_on(passage: Passage, *checks: tuple[Passage, Standing]) -> None:
        reasons = (refusal(*check, readers, serve_quarantined=serve_quarantined) for check in checks)
        if reason := next(filter(None, reasons), None):
            refused.append(Ruling(passage.document_id, False, passage.id, reasons=(reason,)))
        else:
            admitted.append(passage)

    for candidate in candidates:
        source = source_name(candidate.source)
        claimed = replace(candidate, source=source, tier=trust.tier(source))
        if caller.author is not None:
            claimed = replace(claimed, author="", claimed_author=claimed.author)
        passage = _as_the_ledger_knows(parts, caller, texts, claimed, standing)
        if passage.source not in wanted:
            continue
        # Someone may have indexed a document under the id of one that lives in the caller's own index. That must
        # not open the caller's document to more readers.
        disputed = passage.tier < claimed.tier or (passage.tier == claimed.tier and source not in ("", passage.source))
        # With no version label to go by, only its text shows whether a candidate comes from an earlier edition.
        if passage.edition > 1 and not (claimed.version and passage.version):
            edition = texts.latest_edition_with(passage)
            disputed |= edition is None
            passage = replace(passage, edition=edition or passage.edition)
        rule_on(passage, (passage, standing), *([(claimed, without_ledger)] if disputed else []))
    for result in query.tool_results:
        source = source_name(result.source)
        passage = replace(result, source=source, tier=trust.tool_tier(source))
        rule_on(passage, (passage, without_ledger))
    return admitted, refused


def _as_the_ledger_knows(
    parts: Parts, caller: Caller, texts: StoredTexts, claimed: Passage, standing: Standing
) -> Passage:
    passage = with_ledger_facts(claimed, standing.heads.get(claimed.document_id))
    if passage is claimed:
        return claimed
    tier = parts.trust.tier(passage.source)
    # A caller that may not assert a tier cannot get it for its own text by borrowing a document's id.
    if tier > highest_tier(caller, parts.trust) and not texts.holds(passage):
        tier = claimed.tier
    return replace(passage, tier=tier)
