"""What a page says after an admin's action.

The page's address names the action's decision, and may be opened again at any time. So the decision only says what the
notice is about, and the store says how that stands now.
"""

from collections import Counter
from dataclasses import dataclass

from trishield.app import App
from trishield.domain.decisions import Decision
from trishield.domain.identity import Caller
from trishield.domain.ledger import AccessSnapshot, DocumentRecord, State, Subject, SubjectKind
from trishield.domain.trust import Tier
from trishield.transport.console.wording import counted

_SERVED, _IN_PART, _REJECTED = "served", "served in part", "rejected and out of service"
_REVIEWS = {
    "released": ("Released", _SERVED),
    "rejected": ("Rejected", _REJECTED),
    "confirmed": ("Confirmed what is withheld of", _IN_PART),
}
"""By a review's outcome: what was done, and how the document is meant to stand."""


@dataclass(frozen=True, slots=True)
class ActionNotice:
    text: str
    holds: bool
    """The action has the effect now that the admin meant it to have."""
    decision: Decision


async def notice_of(app: App, caller: Caller, decision: Decision) -> ActionNotice | None:
    if decision.operation in ("Release", "Reject"):
        ids = [ruling.document_id for ruling in decision.rings[0].rulings]
        return _review(app, decision, await app.quarantine.snapshot(caller, decision.tenant, ids))
    if decision.operation in ("Revoke", "Restore"):
        kind, _, name = decision.rings[0].outcome.partition(":")
        return await _revocation(app, caller, decision, Subject(SubjectKind(kind), name))
    return None


def standing(app: App, snapshot: AccessSnapshot, head: DocumentRecord) -> str:
    """Completes "It is ..."."""
    if head.state is State.REJECTED:
        return _REJECTED
    if head.state is State.DELETED:
        return "deleted"
    for kind, name in zip(SubjectKind, (head.id, head.author, head.source), strict=True):
        if Subject(kind, name) in snapshot.revoked:
            return f"not served, because the {kind} is revoked"
    if head.state is State.QUARANTINED:
        return "in quarantine"
    if app.trust.tier(head.source) is Tier.BLOCKED:
        return "not served, because the source is blocked"
    return _IN_PART if head.withheld else _SERVED


def _review(app: App, decision: Decision, snapshot: AccessSnapshot) -> ActionNotice:
    heads = list(snapshot.heads.values())
    if not heads:
        return ActionNotice("No stored document was changed.", False, decision)
    now = Counter(standing(app, snapshot, head) for head in heads)
    verb, meant = _REVIEWS[decision.rings[0].outcome]
    holds = now.keys() == {meant}
    done = f"{verb} {heads[0].id if len(heads) == 1 else counted(len(heads), 'document')}"
    if len(now) == 1:
        states = f"{'it is' if len(heads) == 1 else 'they are'} {next(iter(now))}"
    else:
        states = "; ".join(f"{count:,} {'is' if count == 1 else 'are'} {state}" for state, count in now.most_common())
    return ActionNotice(f"{done}{'. Now' if holds else ', but now'} {states}.", holds, decision)


async def _revocation(app: App, caller: Caller, decision: Decision, subject: Subject) -> ActionNotice:
    tenant, named = decision.tenant, f"The {subject.kind} {subject.name}"
    revocation = await app.incidents.revocation(caller, tenant, subject)
    meant = decision.operation == "Revoke"
    if revocation is None:
        if meant:
            return ActionNotice(f"{named} is not revoked: that revocation has been undone.", False, decision)
        if still := await app.incidents.still_revoked(caller, tenant, subject):
            why = f"{counted(still, 'indexed document')} of it stay{'s' * (still == 1)} out of service"
            return ActionNotice(f"{named} is no longer revoked, but {why} under another revocation.", False, decision)
        return ActionNotice(f"{named} is no longer revoked.", True, decision)
    if not meant:
        return ActionNotice(f"{named} has been revoked again, by {revocation.caller}.", False, decision)
    count = await app.incidents.count(caller, tenant, subject)
    covers = f"That covers {counted(count, 'indexed document')}"
    covers += "." if count else ", so check the spelling, unless you meant passages from your own index."
    if revocation.time < decision.time:
        first = f"was already revoked, by {revocation.caller}, and the first note stays"
        return ActionNotice(f"{named} {first}. {covers}", False, decision)
    return ActionNotice(f"{named} is revoked. {covers}", count > 0, decision)
