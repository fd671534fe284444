"""The trust score: provenance counts most, and relevance, which an attacker can buy, least."""

from types import MappingProxyType

from trishield.model.trust import Tier

PROVENANCE = MappingProxyType({Tier.CURATED: 1.0, Tier.STANDARD: 0.5, Tier.UNTRUSTED: 0.4, Tier.BLOCKED: 0.1})


def weigh(provenance: float, consistency: float, relevance: float) -> float:
    return 0.45 * provenance + 0.35 * consistency + 0.20 * relevance


def trust_of(tier: Tier, consistency: float, relevance: float, *, doubt: float) -> float:
    """From 0 to 1. Full doubt, from Ring 1's suspicion or from coordination, halves it."""
    return weigh(PROVENANCE[tier], consistency, relevance) * (1 - doubt / 2)
