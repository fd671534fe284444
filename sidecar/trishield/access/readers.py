"""Whether a passage may be used for an end user at this moment (guarantee 4)."""

from trishield.domain.ledger import AccessSnapshot, DocumentRecord, State
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier


def with_ledger_facts(candidate: Passage, head: DocumentRecord) -> Passage:
    """The candidate as a piece of the indexed document, whose provenance and readers win over what the caller says."""
    return replace(
        candidate,
        source=head.source,
        author=head.author,
        readers=head.readers,
        # An outdated label is kept, so that `refusal` sees it.
        version=(candidate.version or head.version) if head.version else "",
        date=head.date or candidate.date,
        edition=head.edition,
        suspicion=head.suspicion,
    )


def refusal(
    passage: Passage, snapshot: AccessSnapshot, readers: frozenset[str], served: frozenset[State]
) -> str | None:
    """Why the passage may not be used, or `None` if it may. A passage with no readers was checked by its caller."""
    head = snapshot.heads.get(passage.document_id)
    if head is not None and not head.edition:
        if passage.tier <= (head.deleted_by_tier or Tier.CURATED):
            return "deleted"
        head = None
    allowed = head.readers if head else passage.readers
    if (allowed or head) and readers.isdisjoint(allowed):
        return "not_a_reader"
    if snapshot.is_revoked(passage.document_id, passage.source, passage.named_author):
        return "revoked"
    if head is None:
        return None
    if snapshot.is_revoked(head.id, head.source, head.author):
        return "revoked"
    if head.state not in served:
        return head.state.value
    if passage.edition != head.edition or passage.version != head.version:
        return "outdated"
    return None
