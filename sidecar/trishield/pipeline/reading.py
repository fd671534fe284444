"""`Retrieve` and `Filter`."""

from trishield.model.identity import Caller
from trishield.model.requests import Query, Retrieved
from trishield.pipeline.clearance import authorise
from trishield.pipeline.gathering import Gatherer
from trishield.pipeline.parts import Parts


class Reading:
    def __init__(self, parts: Parts, guarded: Gatherer, unenforced: Gatherer | None) -> None:
        self._parts = parts
        self._guarded = guarded
        self._unenforced = unenforced

    async def retrieve(self, caller: Caller, query: Query) -> Retrieved:
        """The best passages from the index or, if the query brings candidates, from those."""
        query = authorise(self._parts, caller, query)
        gathered = await self._guarded.gather(caller, query, for_panel=False)
        served = await self._unenforced.gather(caller, query, for_panel=False) if self._unenforced else gathered
        decision = self._parts.audit.decide(
            caller,
            query.tenant,
            "Retrieve" if query.candidates is None else "Filter",
            "passages" if served.ranked else "empty",
            gathered.records,
            user=query.principal.user,
            used=served.ranked,
            query=query.text,
        )
        await self._parts.audit.record(decision)
        return Retrieved(decision, served.ranked)
