"""Live permissions, through the AuthZEN evaluations API."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel

from trishield.authorities.endpoint import Endpoint
from trishield.authorities.settings import AuthzenSettings
from trishield.model.identity import Principal
from trishield.model.ids import PassageId, Tenant
from trishield.model.passages import Passage

# What Cerbos and OpenFGA take in one call.
_BATCH = 50


class _Evaluation(BaseModel):
    decision: bool


class _Evaluations(BaseModel):
    evaluations: list[_Evaluation]


class AuthzenPermissions(Endpoint):
    def __init__(self, settings: AuthzenSettings) -> None:
        super().__init__("permissions", settings)
        self._action = settings.action
        self._resource_type = settings.resource_type

    async def refused(self, tenant: Tenant, user: Principal, passages: Sequence[Passage]) -> set[PassageId]:
        documents = list({passage.document_id: passage for passage in passages}.values())
        batches = [documents[start : start + _BATCH] for start in range(0, len(documents), _BATCH)]
        allowed = set().union(*await asyncio.gather(*(self._allowed(tenant, user, batch) for batch in batches)))
        return {passage.id for passage in passages if passage.document_id not in allowed}

    async def _allowed(self, tenant: Tenant, user: Principal, documents: list[Passage]) -> set[str]:
        # Cerbos refuses a subject with no id or no role, and an empty context.
        properties = {"groups": list(user.groups), "cerbos.roles": ["user", *(f"group:{g}" for g in set(user.groups))]}
        body = {
            "subject": {"type": "user", "id": user.user or "*", "properties": properties},
            "action": {"name": self._action},
            "context": {"tenant": tenant},
            "evaluations": [
                {
                    "resource": {
                        "type": self._resource_type,
                        "id": each.document_id,
                        "properties": {"tenant": tenant, "source": each.source, "metadata": dict(each.metadata)},
                    }
                }
                for each in documents
            ],
        }
        decisions = (await self.post(body, _Evaluations)).evaluations
        if len(decisions) != len(documents):
            raise self.failure("the wrong number of decisions")
        return {each.document_id for each, reply in zip(documents, decisions, strict=True) if reply.decision}
