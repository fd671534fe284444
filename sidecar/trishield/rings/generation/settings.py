"""Ring 3's settings."""

from pydantic import Field

from trishield.domain.settings import Section


class GenerationSettings(Section):
    quorum: float = Field(default=0.66, gt=0.5, le=1.0)
    """The share of the whole panel that must agree on a claim. A member that fails still counts towards the whole."""
    challenge: bool = True
    """Ask again without the passages that assert an answer from standard text, to hear what the others say."""
    challenge_rounds: int = Field(default=3, ge=1, le=10)
    """The rounds of one challenge. Once they are used up, each further batch of passages still gets one."""
    voice_ratio: float = Field(default=2.0, gt=1.0)
    """A claim beats a rival if it has this many times as many voices. Anything closer is a `CONFLICT`."""
    least_confidence: float = Field(default=0.38, ge=0.0, le=1.0)
    """An embedded reader that is less sure than this has found no answer. Other members give no confidence."""
    least_rival_confidence: float = Field(default=0.2, ge=0.0, le=1.0)
    """The same, for a rival to a lone voice. Raising it gives fewer needless conflicts and lets more lies through."""
    curated_conflicts: bool = True
    """Hold a second round when another curated document seems to give a different value for the same thing."""
    time_budget_seconds: float = Field(default=240.0, gt=0)
    """How long all the rounds of one call may take. Keep it above the members' own timeouts."""
    max_rounds: int = Field(default=16, ge=1)
    """The most rounds in one call; a round is at most one model call for each member. A summary takes one a batch."""
    allowed_hosts: frozenset[str] = frozenset()
    """Hosts, with their subdomains, that an answer may link to though no source does, such as your help desk's."""
    allowed_tools: frozenset[str] = frozenset()
    """The tools that the panel may call after it has read text that is not curated."""
