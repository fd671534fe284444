"""Passages, and what Ring 2 makes of a pool of them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from msgspec import Struct, field

from trishield.domain import limits
from trishield.domain.decisions import RingRecord
from trishield.domain.documents import NOWHERE, Location, Withheld
from trishield.domain.errors import InvalidInput
from trishield.domain.ids import DocumentId, PassageId
from trishield.domain.trust import Tier
from trishield.domain.validation import check_date, check_metadata, check_name, check_readers, check_text


class Passage(Struct, frozen=True):
    id: PassageId
    document_id: DocumentId
    text: str
    title: str = ""
    source: str = ""
    author: str = ""
    version: str = ""
    date: str = ""
    readers: tuple[str, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    score: float | None = None
    """The cosine to the query if it came from the index; a caller's own number, on any scale, if not."""
    edition: int = 0
    """Which stored version of its document it belongs to; 0 if the ledger does not know the document."""
    suspicion: float = 0.0
    """Set by Ring 1."""
    tier: Tier = Tier.UNTRUSTED
    """From the source, by the configuration of the moment."""
    trust: float = 0.0
    """Set by Ring 2."""
    voice: str = ""
    """Set by Ring 2. Passages with the same voice have one vote between them."""
    claimed_author: str = ""
    """An author that the caller may not assert. It makes no voice, but revocations and traceback apply to it."""
    location: Location = NOWHERE
    links: tuple[str, ...] = ()
    """The addresses behind its words, as they were written."""
    withheld: tuple[Withheld, ...] = ()
    """What Ring 1 cut from a caller's candidate."""
    conflicts_with: tuple[PassageId, ...] = ()
    """Set by Ring 2: the other returned passages that seem to give another answer."""

    @property
    def section(self) -> str:
        return self.location.section

    @property
    def url(self) -> str:
        """Where a person can open its document."""
        return _address("", self.metadata.get("url", ""), ("http", "https"))

    @property
    def addresses(self) -> tuple[str, ...]:
        """Its links, made absolute where its document has a URL. Other schemes can run code, and are left out."""
        base = self.url if self.links else ""
        return tuple(filter(None, (_address(base, link, ("http", "https", "mailto", "tel")) for link in self.links)))

    @property
    def named_author(self) -> str:
        return self.author or self.claimed_author

    def validate(self, path: str, *, readers_required: bool) -> None:
        check_name(f"{path}.id", self.id, required=True)
        check_text(f"{path}.text", self.text, limits.MAX_PASSAGE_CHARS)
        check_text(f"{path}.title", self.title, limits.MAX_TITLE_CHARS)
        for name in ("document_id", "source", "author", "version"):
            check_name(f"{path}.{name}", getattr(self, name))
        if self.score is not None and not math.isfinite(self.score):
            raise InvalidInput(f"{path}.score", "is NaN or infinite; send a finite number, or leave it out")
        check_date(f"{path}.date", self.date)
        check_readers(f"{path}.readers", self.readers, required=readers_required)
        check_metadata(f"{path}.metadata", self.metadata)


def _address(base: str, link: str, schemes: tuple[str, ...]) -> str:
    with suppress(ValueError):
        address = urljoin(base, link.strip()).replace(" ", "%20")
        if address.isprintable() and urlsplit(address).scheme in schemes:
            return address
    return ""


@dataclass(frozen=True, slots=True)
class Selection:
    """Ring 2's decision on one pool."""

    ranked: tuple[Passage, ...]
    """What `Retrieve` and `Filter` return: at most top k, best first."""
    evidence: tuple[tuple[Passage, ...], ...]
    """What Ring 3 reads, one step at a time: each tier's own passages, best first, highest tier first."""
    record: RingRecord
    wants_more: frozenset[Tier] = frozenset()
    """Tiers with too little that was usable: the pipeline fetches a larger pool of each, once, if it can.

    A tier is named for reasons in that tier or a higher one alone (guarantee 1). An untiered ring names any tier.
    """
    reserve: tuple[Passage, ...] = ()
    """The standard passages that found no seat, best first. Ring 3 looks for a rival among them too."""
