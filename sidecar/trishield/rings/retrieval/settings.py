"""Ring 2's configuration."""

from pydantic import Field, FilePath

from trishield.domain.settings import Section


class RetrievalSettings(Section):
    over_fetch: int = Field(default=3, ge=1, le=20)
    """Each tier is searched for this many times top k passages, and for at least five times this many."""
    voice_share: float = Field(default=0.6, gt=0, le=1)
    """The share of top k that one voice may fill while another voice has a relevant passage waiting."""
    relevant_cosine: float = Field(default=0.45, gt=0, lt=1)
    """A passage from the index is relevant at this cosine to the query. Raise it for embedders such as E5, whose
    cosines are all high."""
    look_alike_threshold: float = Field(default=0.35, gt=0, le=1)
    """Below curated, passages share one seat if the three highest coordination scores average more than this."""
    coordination_threshold: float = Field(default=0.85, gt=0, le=1)
    """The same, to set them aside. 1 turns the whole coordination check off."""
    coordination_weights: FilePath | None = None
    """Weights written by `training/coordination.py`, in place of the shipped ones."""
    paper_min_trust: float = Field(default=0.35, ge=0, le=1)
    """Under `profile: paper`, a passage with less trust is dropped."""
