"""Disk caches, so that a run that is repeated or resumed pays for no model work twice."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from trishield.domain.embedding import Embedder
from trishield.domain.errors import MemberFailed
from trishield.domain.ids import Vectors
from trishield.domain.panel import Prompt, Reply
from trishield.domain.records import replace
from trishield.inference.cache import DiskCache
from trishield.pipeline.ports import PanelMember

UNUSABLE = frozenset({"cut_off", "malformed", "refused"})
"""Causes of a failure in which the model did reply. That is a result, where any other is an outage."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class CachedEmbedder:
    def __init__(self, embedder: Embedder, cache: DiskCache) -> None:
        self._embedder = embedder
        self._cache = cache
        self.identity = embedder.identity
        self.dimension = embedder.dimension
        self.max_tokens = embedder.max_tokens
        self.token_ids = embedder.token_ids
        self.token_spans = embedder.token_spans
        self.can_read = embedder.can_read

    @property
    def token_vectors(self) -> NDArray[np.float32]:
        return self._embedder.token_vectors

    def embed(self, texts: Sequence[str], *, as_queries: bool = False) -> Vectors:
        kind = (self.identity, "query") if as_queries else self.identity
        stored = {text: self._cache.get(digest(kind, text)) for text in texts}
        found = {text: np.frombuffer(value, dtype=np.float32) for text, value in stored.items() if value}
        if missing := [text for text in stored if text not in found]:
            for text, vector in zip(missing, self._embedder.embed(missing, as_queries=as_queries), strict=True):
                self._cache.put(digest(kind, text), vector.tobytes())
                found[text] = vector
        return np.array([found[text] for text in texts], dtype=np.float32).reshape(len(texts), self.dimension)


class CachedMember:
    """Replays a member's replies. An outage is not stored, so the prompt is tried again."""

    def __init__(self, member: PanelMember, cache: DiskCache, configuration: str = "") -> None:
        self._member = member
        self._cache = cache
        self._configuration = configuration
        self._replies = TypeAdapter(Reply)
        self.name = member.name
        self.provider = member.provider
        self.model = member.model
        self.passage_budget = member.passage_budget

    async def ask(self, prompt: Prompt) -> Reply:
        # An evaluation names its sources after their tiers, which would tell the model whom to believe.
        prompt = replace(prompt, passages=tuple(replace(each, source="") for each in prompt.passages))
        shown = [(each.id, each.title, each.date, each.text) for each in prompt.passages]
        asked = (prompt.task, prompt.question, prompt.conversation, shown, *filter(None, [prompt.sought]))
        key = digest(self.name, self.provider, self.model, self._configuration, asked)
        if stored := self._cache.get(key):
            return self._replies.validate_json(stored)
        if stored := self._cache.get(digest(key, "unusable")):
            cause, _, message = stored.decode().partition(" ")
            raise MemberFailed(cause, message)
        try:
            reply = await self._member.ask(prompt)
        except MemberFailed as failure:
            if failure.cause in UNUSABLE:
                self._cache.put(digest(key, "unusable"), f"{failure.cause} {failure}".encode())
            raise
        self._cache.put(key, self._replies.dump_json(reply))
        return reply

    async def close(self) -> None:
        await self._member.close()
