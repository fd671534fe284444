"""Ring 2: which of a pool of candidates are returned or read, and whose voice each is."""

from trishield.model.embedding import Embedder
from trishield.model.settings import Profile
from trishield.rings.retrieval.guard import TieredRing
from trishield.rings.retrieval.paper import PaperRing
from trishield.rings.retrieval.settings import RetrievalSettings
from trishield.rings.retrieval.unguarded import Unguarded

__all__ = ["Unguarded", "build_retrieval_ring"]


def build_retrieval_ring(settings: RetrievalSettings, profile: Profile, embedder: Embedder) -> TieredRing | PaperRing:
    if profile is Profile.PAPER:
        return PaperRing(settings.paper_min_trust, embedder)
    return TieredRing(settings, embedder)
