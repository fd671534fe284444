"""Finds a caller's passage in the stored editions of its document."""

from trishield.model.ids import DocumentId, Tenant
from trishield.model.ledger import Head
from trishield.model.passages import Passage
from trishield.pipeline.ports import Store

_EDITIONS_SEARCHED = 4


class StoredTexts:
    """For one call. Each edition is read once, however many candidates come from it. White space does not count."""

    def __init__(self, store: Store, tenant: Tenant) -> None:
        self._store = store
        self._tenant = tenant
        self._read: dict[tuple[DocumentId, int], tuple[Head, str] | None] = {}

    def holds(self, passage: Passage) -> bool:
        """All that the passage says, in its title and metadata too, is in its edition."""
        head = self._head_if_holding(passage, passage.edition)
        return (
            head is not None and passage.title in ("", head.title) and passage.metadata.items() <= head.metadata.items()
        )

    def latest_edition_with(self, passage: Passage) -> int | None:
        recent = range(passage.edition, 0, -1)[:_EDITIONS_SEARCHED]
        return next((number for number in recent if self._head_if_holding(passage, number)), None)

    def _head_if_holding(self, passage: Passage, number: int) -> Head | None:
        key = (passage.document_id, number)
        if key not in self._read:
            edition = self._store.edition(self._tenant, *key)
            self._read[key] = (edition.head, _plain(edition.body.text)) if edition and edition.body else None
        found = self._read[key]
        return found[0] if found and _plain(passage.text) in found[1] else None


def _plain(text: str) -> str:
    return " ".join(text.split())
