"""Summarises one whole document, a batch of passages at a time."""

from collections.abc import Callable, Sequence

from trishield.domain.answers import Answer, Status
from trishield.domain.decisions import Check
from trishield.domain.errors import PanelUnavailable
from trishield.domain.panel import Prompt, Reply
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.pipeline.generate.answer import Steps, lowest_tier, reject, release
from trishield.pipeline.generate.context_budget import batches
from trishield.pipeline.generate.grounding import best_supported_reply
from trishield.pipeline.generate.voting import VotingSession
from trishield.rings.generation.voices import SupportedClaim

MIN_TOKENS_A_BATCH = 48


async def summarize(
    session: VotingSession,
    steps: Steps,
    choose: Callable[
        [VotingSession, Sequence[Reply], Sequence[Passage]], SupportedClaim | Check
    ] = best_supported_reply,
    release: Callable[[VotingSession, Sequence[SupportedClaim], Sequence[Passage]], Answer] = release,
) -> Answer:
    document = steps[-1] if steps else ()
    parts = await session.compute(batches, document, session.passage_budget)
    if not parts:
        return Answer(Status.NO_ANSWER, reason="the document has no text")
    prompt, affordable, limit = _share_out(session, len(parts))
    whole = await session.compute(lambda: {passage.id: passage for passage in document})
    summaries: list[SupportedClaim] = []
    failed: Check | None = None
    notes = [_left_out(affordable, len(parts), len(parts), limit)] if affordable < len(parts) else []
    for number, part in enumerate(parts[:affordable]):
        session.count_as_read([whole[part[0].id], whole[part[-1].id]])
        try:
            tally = await session.vote("summarise", part, prompt)
        except PanelUnavailable:
            if not summaries:
                raise
            notes.append(_left_out(number, affordable, len(parts), "the panel failed or ran out of time"))
            break
        if tally.agreed or not summaries:
            session.record_consensus(tally)
        found = await session.compute(choose, session, tally.largest, part) if tally.agreed else None
        if isinstance(found, SupportedClaim):
            summaries.append(found)
        else:
            failed = found or failed
            notes.append(_left_out(number, number + 1, len(parts), "the panel gave no summary that it supports"))
    read = [whole[passage.id] for part in parts[:affordable] for passage in part]
    if failed and not summaries:
        return reject(session, failed, read)
    if not summaries:
        return Answer(Status.NO_CONSENSUS, tier=lowest_tier(read), reason="the panel agreed on no summary")
    text = "\n\n".join(dict.fromkeys(each.reply.text for each in summaries))
    reply = Reply(text, text, notes=(*notes, *(note for each in summaries for note in each.reply.notes)))
    citations = tuple(dict.fromkeys(citation for each in summaries for citation in each.citations))
    return release(session, [SupportedClaim(reply, citations, [tuple(read)])], read)


def _share_out(session: VotingSession, parts: int) -> tuple[Prompt, int, str]:
    """The prompt for each batch, how many batches the call can afford, and the limit that decides it."""
    conversation = replace(session.prompt.conversation, tools=(), tool_choice="auto")
    affordable, limit = min(parts, session.settings.max_rounds), "max_rounds was reached"
    if conversation.max_tokens is not None:
        if (within_output := max(1, conversation.max_tokens // MIN_TOKENS_A_BATCH)) < affordable:
            affordable, limit = within_output, "the output limit was reached"
        conversation = replace(conversation, max_tokens=conversation.max_tokens // affordable)
    return replace(session.prompt, conversation=conversation), affordable, limit


def _left_out(start: int, end: int, parts: int, why: str) -> str:
    which = f"part {end}" if end == start + 1 else f"parts {start + 1} to {end}"
    return f"The summary leaves out {which} of the document's {parts}: {why}."
