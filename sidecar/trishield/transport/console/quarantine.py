"""The quarantine queue, the search of documents, one document, and its review."""

import hashlib
from urllib.parse import unquote

from aiohttp import web

from trishield.domain import limits
from trishield.domain.documents import Finding
from trishield.domain.errors import InvalidInput
from trishield.domain.ids import DocumentId
from trishield.domain.ledger import Body, DocumentRecord, State
from trishield.domain.records import replace
from trishield.domain.search import ListQuery
from trishield.domain.trust import SourceSet
from trishield.pipeline.quarantine import ReviewTarget
from trishield.transport.console.highlight import pieces
from trishield.transport.console.notices import standing
from trishield.transport.console.pages import PAGE_ROWS, RequestContext, whole_number
from trishield.transport.offload import offload, on_thread


async def queue(visit: RequestContext) -> web.Response:
    """With `all`, every match is listed and ticked, so that a review in bulk also names the revisions it applies to.

    Its value is a digest of those, so that the same address never ticks a document that came later.
    """
    finding, source = visit.asked("finding"), visit.asked("source")
    listing = ListQuery(visit.tenant, limits.MAX_PAGE, sources=SourceSet.of([source]), finding=finding)
    review, caller = visit.app.quarantine, visit.caller
    first = await review.quarantined(caller, listing)
    digest = hashlib.sha256(repr([(head.id, head.revision) for head in first]).encode()).hexdigest()[:24]
    ticked = visit.asked("all") == digest
    page = await review.quarantined(caller, replace(listing, limit=PAGE_ROWS + 1, after=visit.asked("after")))
    shown = first if ticked else page[:PAGE_ROWS]
    return await visit.render(
        "queue",
        heads=shown,
        evidence={head.id: await _strongest_finding(visit, head) for head in shown[:PAGE_ROWS]},
        counts=await review.counts(caller, listing),
        tickable=len(first),
        more=not ticked and len(page) > PAGE_ROWS,
        filters={"finding": finding, "source": source},
        place=_place(visit),
        ticked=ticked,
        digest=digest,
    )


async def documents(visit: RequestContext) -> web.Response:
    filters = visit.all_asked("words", "source", "state")
    states = frozenset(state for state in State if state == filters["state"])
    listing = ListQuery(visit.tenant, PAGE_ROWS + 1, visit.asked("after"), states, SourceSet.of([filters["source"]]))
    heads = await visit.app.quarantine.search(visit.caller, listing, filters["words"])
    return await visit.render(
        "documents",
        heads=heads[:PAGE_ROWS],
        more=len(heads) > PAGE_ROWS,
        snapshot=await visit.app.quarantine.snapshot(visit.caller, visit.tenant, ()),
        filters=filters,
        states=State,
    )


async def document(visit: RequestContext) -> web.Response:
    edition = whole_number("edition", visit.asked("edition") or "0")
    found = await visit.app.quarantine.inspect(visit.caller, visit.tenant, DocumentId(visit.asked("id")), edition)
    head, body, whole = found.head, found.body or Body(""), bool(visit.asked("whole"))
    in_title = [finding for finding in body.findings if finding.field == "title"]
    parts = [part for part in found.withheld if part.field == "text"]
    in_text = [finding for finding in body.findings if finding.field in ("text", "hidden")]
    return await visit.render(
        "document",
        found=found,
        head=head,
        current=not found.history or found.history[-1].edition == head.edition,
        standing=standing(visit.app, found.snapshot, found.snapshot.heads[head.id]),
        differences=await visit.app.quarantine.differences(visit.caller, visit.tenant, head),
        place=_place(visit),
        findings=sorted(body.findings, key=_strength, reverse=True),
        title=pieces(
            next((each.text for each in found.withheld if each.field == "title"), head.title), in_title, whole=True
        ),
        text=await on_thread(lambda: pieces(body.text, in_text, body.hidden, parts, whole=whole)),
    )


async def release(visit: RequestContext) -> web.Response:
    batch = await visit.app.quarantine.release(visit.caller, visit.tenant, await offload(_target, visit))
    return visit.after(batch.decision, "quarantine", **_place(visit))


async def reject(visit: RequestContext) -> web.Response:
    batch = await visit.app.quarantine.reject(visit.caller, visit.tenant, await offload(_target, visit))
    return visit.after(batch.decision, "quarantine", **_place(visit))


async def confirm(visit: RequestContext) -> web.Response:
    batch = await visit.app.quarantine.confirm(visit.caller, visit.tenant, await offload(_target, visit))
    return visit.after(batch.decision, "quarantine", **_place(visit))


def _place(visit: RequestContext) -> dict[str, str]:
    """Where in the queue the admin is. It goes along to a document's page, and back after a review."""
    return visit.all_asked("finding", "source", "after")


def _target(visit: RequestContext) -> ReviewTarget:
    """Each field is named `seen:REVISION:ID`, with the id percent-encoded, since a form would alter its line breaks."""
    seen = (name.removeprefix("seen:").partition(":") for name in visit.form if name.startswith("seen:"))
    revisions = {DocumentId(unquote(id_)): whole_number("revision", revision) for revision, _, id_ in seen}
    fingerprints = tuple(visit.form.get("fingerprint", ()))
    if not revisions and not fingerprints:
        raise InvalidInput("list", "has no document ticked; go back and tick at least one")
    return ReviewTarget(tuple(revisions), fingerprints, revisions=revisions)


async def _strongest_finding(visit: RequestContext, head: DocumentRecord) -> Finding | None:
    body = (await visit.app.quarantine.inspect(visit.caller, visit.tenant, head.id, head.edition)).body
    return max(body.findings if body else (), key=_strength, default=None)


def _strength(finding: Finding) -> tuple[bool, bool, float]:
    return finding.quarantines, finding.withholds, finding.score
