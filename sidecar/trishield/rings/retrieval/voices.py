"""Who speaks in a passage, and how much room one voice may take."""

import json

from trishield.model.passages import Passage


def declared_voice(passage: Passage) -> str:
    """One author in one source or, with no author, one document. No name can be spelled to pass for another."""
    if passage.author:
        return f"author:{json.dumps(passage.source)}:{passage.author}"
    return f"document:{passage.document_id or passage.id}"
