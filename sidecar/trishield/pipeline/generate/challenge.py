"""Hears what the other passages say, once the panel has an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from trishield.domain.answers import Support
from trishield.domain.decisions import Check, CheckResult
from trishield.domain.panel import Reply
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.pipeline.generate.context_budget import batches
from trishield.pipeline.generate.grounding import best_supported_reply
from trishield.pipeline.generate.voting import VotingSession, vote_with_refusal_retry
from trishield.rings.generation.rivals import gives_rival
from trishield.rings.generation.superseded import in_force
from trishield.rings.generation.voices import SupportedClaim, is_anonymous, voice_of, winner
from trishield.rings.retrieval.grouping import group_name
from trishield.text.words import terms

IsRival = Callable[[SupportedClaim], bool]
_MAX_QUOTES_COMPARED = 3
_MAX_RESERVE = 100


@dataclass(frozen=True, slots=True)
class _Batch:
    """Passages that the panel is asked about together."""

    passages: Sequence[Passage]
    sought: Literal["yes", "no"] | None = None


async def challenge(
    session: VotingSession, answer: SupportedClaim, shown: Sequence[Passage], is_rival: IsRival = lambda _: True
) -> list[SupportedClaim]:
    """The one claim that stands, or all those in conflict."""
    tier = min((passage.tier for passage in shown), default=Tier.UNTRUSTED)
    if tier is Tier.CURATED or answer.voices == 1:
        session.least_confidence = session.settings.least_rival_confidence
    if tier is Tier.CURATED and session.settings.curated_conflicts:
        return await _compare_editions(session, answer, shown, is_rival)
    if tier is Tier.STANDARD and session.settings.challenge:
        return await _weigh_voices(session, answer, shown, is_rival)
    session.note("challenge", CheckResult.SKIPPED, f"answers from {tier.label} text are not challenged")
    return [answer]


def disputing(session: VotingSession, answer: SupportedClaim, passages: Sequence[Passage]) -> list[Passage]:
    """Passages of other documents that seem to say otherwise than the sentences that the answer rests on."""
    own = {passage.id: passage.document_id for passage in answer.passages}
    quotes = [citation.quote for citation in answer.citations if citation.passage_id in own][:_MAX_QUOTES_COMPARED]
    found = []
    for passage in session.within_budget(passages):
        support = session.support([passage], in_context=False)
        if passage.document_id not in own.values() and any(
            q not in passage.text and support.disputes(q) for q in quotes
        ):
            found.append(passage)
    return found


async def _weigh_voices(
    session: VotingSession, answer: SupportedClaim, shown: Sequence[Passage], is_rival: IsRival
) -> list[SupportedClaim]:
    ratio = session.settings.voice_ratio

    def worth_asking(claims: Sequence[SupportedClaim], left: Sequence[Passage]) -> bool:
        # The curated passages alone gave no answer, and there is no need to hear voices too few to matter.
        named = [passage for passage in left if not is_anonymous(passage)]
        lead, runner_up, *_ = [*sorted((claim.voices for claim in claims), reverse=True), 0]
        most = max(1, runner_up + len(set(map(voice_of, named))))
        if lead >= ratio * most or all(passage.tier is Tier.CURATED for passage in left):
            return False
        # A conflict can be broken only by a further voice for one of its claims.
        return lead >= ratio * runner_up or any(named and _may_support(session, claim, named) for claim in claims)

    def is_real_rival(rival: SupportedClaim) -> bool:
        asked, semantics = session.prompt.question, session.checker.semantics
        return is_rival(rival) and gives_rival(asked, rival, answer, semantics, session.settings.least_confidence)

    # The answer's own authors have spoken. They are heard again only where they seem to contradict themselves.
    spoken = {voice_of(piece[0]) for piece in answer.evidence if len(piece) == 1 and not is_anonymous(piece[0])}
    own = [passage for passage in shown if voice_of(passage) in spoken]
    # Several authors who agree did not get their seats by volume.
    reserve = [each for each in session.reserve if voice_of(each) not in spoken] if answer.voices == 1 else []
    disputed = {passage.id for passage in await session.compute(disputing, session, answer, own)}
    others = [passage for passage in shown if voice_of(passage) not in spoken or passage.id in disputed]
    hearings = await session.compute(_hearings, session, answer, others, reserve, len(shown))
    claims = await _gather(session, "challenge", answer, hearings, worth_asking, is_real_rival)
    return _verdict(session, claims, winner(claims, ratio))


def _hearings(
    session: VotingSession, answer: SupportedClaim, seated: Sequence[Passage], reserve: Sequence[Passage], size: int
) -> list[_Batch]:
    """The passages to ask about, in batches, so that no number of anonymous ones keeps a rival from being read.

    First come those that do not repeat the answer, with the free places filled from the reserve, and then the
    reserve's others that may oppose it. Ring 2's look-alikes follow, since poison can draw an honest passage into its
    group. Then come anonymous ones that repeat the answer, since they may do so to deny it. Last, for a yes or a no,
    the panel looks for the opposite in all that are on the subject.
    """

    def repeats(passage: Passage) -> bool:
        return is_anonymous(passage) and session.agreement.mentions(passage.text, answer.reply.claim)

    seated = _without(session, seated, answer)
    repeating = [passage for passage in seated if repeats(passage)]
    first = [passage for passage in seated if passage not in repeating]
    fresh = [passage for passage in session.within_budget(reserve[:_MAX_RESERVE]) if not repeats(passage)]
    grouped = [passage for passage in fresh if passage.voice == group_name(Tier.STANDARD)]
    fresh, room = fresh[: len(fresh) - len(grouped)], size - len(first)
    opposed = disputing(session, answer, fresh[room:])
    # Passages that only imply an answer, such as "no", cannot be told by their words, and may hold every seat.
    is_implied = not _spell_out(session, answer.passages, answer)
    further = [*opposed, *(passage for passage in fresh[room:] if is_implied and passage not in opposed)]
    overflow = batches([*opposed[size:], *disputing(session, answer, grouped[size:])], session.passage_budget)
    plain = [[*first, *fresh[:room]], further[:size], grouped[:size], *overflow, repeating]
    return [*map(_Batch, plain), *_for_the_opposite(session, answer, [*seated, *fresh, *grouped])]


def _for_the_opposite(session: VotingSession, answer: SupportedClaim, passages: Sequence[Passage]) -> list[_Batch]:
    """Whether a passage is among these depends on it and the question alone, so no other can crowd it out."""
    says_yes, asked = session.agreement.stance(answer.reply), terms(session.prompt.question)
    if says_yes is None:
        return []
    on_topic = [
        passage
        for passage in session.within_budget(passages)
        if 2 * len(asked & terms(f"{passage.title} {passage.text}")) >= len(asked)
    ]
    return [_Batch(each, "no" if says_yes else "yes") for each in batches(on_topic, session.passage_budget)]


async def _compare_editions(
    session: VotingSession, answer: SupportedClaim, shown: Sequence[Passage], is_rival: IsRival
) -> list[SupportedClaim]:
    others = {passage.id for passage in await session.compute(disputing, session, answer, shown)}
    if not others:
        session.note("challenge", CheckResult.SKIPPED, "no other curated document seems to give another value")
        return [answer]

    def is_on_the_same_point(rival: SupportedClaim) -> bool:
        """Small readers, the ones that give a confidence, also answer from a sentence about something else."""
        if rival.reply.confidence is None or not rival.passages:
            return is_rival(rival)
        quoted = replace(rival.passages[0], text="\n\n".join(citation.quote for citation in rival.citations))
        return is_rival(rival) and bool(disputing(session, answer, [quoted]))

    wanted = others | {citation.passage_id for citation in answer.citations}
    with_bridges = await session.compute(_without, session, [each for each in shown if each.id in wanted], answer)
    claims = await _gather(
        session,
        "editions",
        answer,
        [_Batch(with_bridges)],
        lambda _, left: any(p.id in others for p in left),
        is_on_the_same_point,
    )
    return _verdict(session, claims, await session.compute(in_force, claims, shown) if len(claims) > 1 else answer)


async def _gather(
    session: VotingSession,
    purpose: str,
    answer: SupportedClaim,
    hearings: Sequence[_Batch],
    worth_asking: Callable[[Sequence[SupportedClaim], Sequence[Passage]], bool],
    is_rival: IsRival,
) -> list[SupportedClaim]:
    """Asks about each batch of passages, and again without those that assert each claim found in it."""
    prompt = replace(session.prompt, conversation=replace(session.prompt.conversation, tools=(), tool_choice="auto"))
    claims = [answer]

    def is_repeat(reply: Reply) -> bool:
        return session.agreement.stance(reply) == session.agreement.stance(answer.reply)

    def count(side: Sequence[Reply], heard: Sequence[Passage]) -> list[Passage]:
        """Gives the passages that are still to be heard."""
        ids = {quote.passage_id for reply in side for quote in reply.quotes}
        found = best_supported_reply(session, side, heard)
        if not isinstance(found, SupportedClaim) and 0 < len(quoted := [p for p in heard if p.id in ids]) < len(heard):
            # Its own passages are enough, however many beside them deny it.
            found = best_supported_reply(session, side, quoted)
        if not isinstance(found, SupportedClaim) or not found.passages:
            return [passage for passage in heard if passage.id not in ids]
        left = _without(session, heard, found)
        if same := next((claim for claim in claims if _is_same(session, found, claim)), None):
            # A voice that only says the same again has had its turn, and may not use up the others' rounds.
            named = (passage for passage in found.passages if not is_anonymous(passage))
            repeating = {*map(voice_of, named)} & {*map(voice_of, same.passages)}
            same.join(found)
            return [passage for passage in left if voice_of(passage) not in repeating]
        # Confidence is not compared: whoever writes a lie can write it plainly.
        claims.extend(filter(is_rival, [found]))
        return left

    rounds = session.settings.challenge_rounds
    unheard = {passage.id for batch in hearings for passage in batch.passages}
    for batch in hearings:
        left = [passage for passage in batch.passages if passage.id in unheard or not batch.sought]
        # No batch goes unheard because an earlier one used up the rounds.
        rounds = max(rounds, 1)
        while rounds and not (batch.sought and claims[1:]) and await session.compute(worth_asking, claims, left):
            rounds -= 1
            tally = await vote_with_refusal_retry(session, purpose, left, replace(prompt, sought=batch.sought))
            # It takes a quorum to say that there is no rival, so a split panel's leading claim is one.
            if tally.abstentions >= tally.needed or not tally.largest:
                left = []
                break
            asked, left = left, await session.compute(count, tally.largest, left)
            if len(left) == len(asked):
                break
            # An opposite that did not hold may have stood in front of one that does.
            rounds += bool(batch.sought) and not await session.compute(is_repeat, tally.largest[0])
        if not batch.sought:
            unheard -= {passage.id for passage in batch.passages} - {passage.id for passage in left}
    return claims


def _is_same(session: VotingSession, found: SupportedClaim, claim: SupportedClaim) -> bool:
    """Two sources that both give "$50" still differ if one says per person and the other per team."""
    if found.reply.text == claim.reply.text:
        return True
    if not session.agreement.same_claim(found.reply, claim.reply):
        return False
    return session.support(found.passages, in_context=False).check(claim.reply.text).support is not Support.CONTRADICTED


def _without(session: VotingSession, passages: Sequence[Passage], claim: SupportedClaim) -> list[Passage]:
    """Another voice's passage stays even if it mentions the claim: it may do so to deny it."""
    ids = {passage.id for passage in claim.passages}
    voices = set(map(voice_of, claim.passages))
    return [
        passage
        for passage in passages
        if passage.id not in ids
        and not (voice_of(passage) in voices and session.agreement.mentions(passage.text, claim.reply.claim))
    ]


def _may_support(session: VotingSession, claim: SupportedClaim, passages: Sequence[Passage]) -> bool:
    """A claim that its own passages do not spell out, such as "yes", could be implied by any other."""
    return not _spell_out(session, claim.passages, claim) or _spell_out(session, passages, claim)


def _spell_out(session: VotingSession, passages: Sequence[Passage], claim: SupportedClaim) -> bool:
    return any(session.agreement.mentions(passage.text, claim.reply.claim) for passage in passages)


def _verdict(
    session: VotingSession, claims: list[SupportedClaim], standing: SupportedClaim | None
) -> list[SupportedClaim]:
    if standing is None:
        session.note("challenge", CheckResult.FAILED, f"{len(claims)} claims are in conflict")
        return sorted(claims, key=lambda claim: -claim.voices)
    if len(claims) == 1:
        reason = "no rival was found"
    else:
        reason = "the first answer stood against a rival" if standing is claims[0] else "a rival prevailed"
    session.record(Check("challenge", CheckResult.PASSED, reason, score=standing.voices))
    return [standing]
