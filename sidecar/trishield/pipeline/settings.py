from pydantic import Field

from trishield.domain.settings import Section


class AuditSettings(Section):
    retention_days: float = Field(90, gt=0, le=36_500)
    """How long decisions are kept."""
    keep_text: bool = False
    """Keep each decision's query and answer."""


class LimitSettings(Section):
    reads: int = Field(4, ge=1)
    """Retrieve and Filter calls that run at once in a worker. Raise it when an authority or the database is slow."""
    writes: int = Field(2, ge=1)
    """Screen and Index calls that run at once."""
    generations: int = Field(32, ge=1)
    """Generate and Verify calls, and chat completions by the panel, that run at once."""
    queue: int = Field(128, ge=0)
    """Calls of each kind that may wait for a turn. Past it, the tenant with the most waiting is refused first."""
    queue_megabytes: int = Field(256, ge=1)
    """The size of the requests of each kind that may wait."""
