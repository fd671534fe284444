"""Ring 3 as the paper publishes it, and with no defence: all tiers at once, and the plurality's answer unchecked."""

from collections.abc import Sequence
from functools import partial

from trishield.domain.answers import Answer, Status
from trishield.domain.panel import Reply
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import VerifyRequest
from trishield.pipeline.generate import answer as guarded
from trishield.pipeline.generate.answer import Steps, lowest_tier
from trishield.pipeline.generate.consensus import Procedures
from trishield.pipeline.generate.summarize import summarize
from trishield.pipeline.generate.verify import check_sentences
from trishield.pipeline.generate.voting import VotingSession
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.voices import SupportedClaim


async def _answer(session: VotingSession, steps: Steps, *, revote: bool) -> Answer:
    for shown in steps[-1:] or guarded.without_passages(session):
        tally = await session.vote("answer", shown)
        if revote and not tally.settled and len(shown) > 1:
            tally = await session.vote("revote", guarded.most_trusted(shown))
        session.record_consensus(tally)
        if tally.largest and len(tally.largest) >= tally.abstentions:
            return _release(session, [await session.compute(_unchecked, session, tally.largest, shown)], shown)
    return guarded.NO_ANSWER


async def _converse(session: VotingSession, steps: Steps) -> Answer:
    reply = await guarded.first_reply(session)
    if reply is None:
        return Answer(Status.NO_ANSWER, reason="the panel gave no reply")
    answer = _release(session, [SupportedClaim(reply, ())], ())
    return answer if reply.tool_calls else replace(answer, status=Status.CONVERSATIONAL)


async def _verify_support(session: VotingSession, steps: Steps, request: VerifyRequest) -> Answer:
    checked = await session.compute(check_sentences, session, steps[-1:], request)
    passed = await _pass_through(session, steps, request)
    answer = (
        guarded.reject(session, checked.failure, ())
        if checked.failure
        else replace(passed, citations=checked.citations)
    )
    return replace(answer, sentences=checked.sentences)


async def _pass_through(session: VotingSession, steps: Steps, request: VerifyRequest) -> Answer:
    shown = steps[-1] if steps else ()
    session.count_as_read(shown)
    reply = Reply(request.answer, request.answer, request.quotes)
    return _release(session, [await session.compute(_unchecked, session, [reply], shown)], shown)


def _unchecked(session: VotingSession, side: Sequence[Reply], shown: Sequence[Passage]) -> SupportedClaim:
    """A citation that does not hold is just left out."""
    reply = max(side, key=lambda each: len(each.claim))
    return SupportedClaim(reply, tuple(filter(None, map(Citations(shown).find, reply.quotes))))


def _release(session: VotingSession, standing: Sequence[SupportedClaim], shown: Sequence[Passage]) -> Answer:
    reply, tier = standing[0].reply, lowest_tier(shown)
    if reply.tool_calls:
        return Answer(Status.TOOL_CALLS, tier=tier, tool_calls=reply.tool_calls, notes=reply.notes)
    return Answer(Status.ANSWERED, reply.text, standing[0].citations, tier=tier, notes=reply.notes)


_summarize = partial(summarize, choose=_unchecked, release=_release)
PAPER = Procedures(partial(_answer, revote=True), _summarize, _converse, _verify_support)
UNGUARDED = Procedures(partial(_answer, revote=False), _summarize, _converse, _pass_through)
