"""Checks a caller's own answer by the rules that the panel's would have to meet."""

from collections.abc import Sequence
from dataclasses import dataclass

from trishield.domain.answers import Answer, Citation, SentenceResult, Support
from trishield.domain.decisions import Check, CheckResult
from trishield.domain.panel import Quote, Reply
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import VerifyRequest
from trishield.domain.trust import Tier
from trishield.pipeline.generate.answer import Steps, lowest_tier, reject, release, seek_quorum
from trishield.pipeline.generate.challenge import challenge, disputing
from trishield.pipeline.generate.grounding import best_supported_reply, failed_check
from trishield.pipeline.generate.voting import VotingSession
from trishield.rings.generation.answer_check import check_answer
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.segments import FENCE, segments
from trishield.rings.generation.statements import parse
from trishield.rings.generation.voices import SupportedClaim

_OVERRULED = Check("challenge", CheckResult.FAILED, "better supported sources give a different answer")


@dataclass(frozen=True, slots=True)
class Checked:
    statement: str
    """The answer without its citation marks."""
    sentences: tuple[SentenceResult, ...]
    citations: tuple[Citation, ...]
    depth: int
    """The last step of the evidence that it needs or cites."""
    failure: Check | None


async def verify(session: VotingSession, steps: Steps, request: VerifyRequest) -> Answer:
    # 1. The checks that need no panel.
    checked = await session.compute(check_sentences, session, steps, request)
    shown = steps[checked.depth] if steps else ()
    session.count_as_read(shown)
    if checked.failure:
        answer = reject(session, checked.failure, shown)
    else:
        answer = await _face_the_panel(session, steps, request.answer, checked)
    return replace(answer, sentences=checked.sentences)


def check_sentences(session: VotingSession, steps: Steps, request: VerifyRequest) -> Checked:
    text, steps = request.answer, steps or [()]
    finder = Citations(steps[-1], [candidate.id for candidate in request.query.candidates or ()])
    prose = [text[start:end] for start, end in segments(text) if not FENCE.match(text, start)]
    names = dict.fromkeys([*(q.passage_id for q in request.quotes), *(n for each in prose for n in finder.marks(each))])
    named = list({passage.id: passage for name in names for passage in finder.named(name)}.values())
    quoted = [finder.find(quote) for quote in request.quotes if quote.text.strip()]

    # Where the answer cites, a passage that it does not cite cannot plant a link.
    links = session.links(named or steps[-1])
    checks = [session.support(step) for step in steps]
    results = list(check_answer(text, checks, links, finder.unmarked))
    sentences = tuple(result for result, _ in results)
    supporting = [citation for result in sentences if result.passed for citation in result.citations]
    ids, statement = {passage.id for passage in named}, finder.unmarked(text).strip()
    cites = next(depth for depth, step in enumerate(steps) if ids <= {passage.id for passage in step})

    failure = None
    if not all(map(finder.named, names)):
        failure = Check("citations", CheckResult.FAILED, "the answer cites a passage that was not given")
    elif not all(quoted):
        failure = Check("citations", CheckResult.FAILED, "a quote is not in the passage that it cites")
    elif failed := [result for result in sentences if not result.passed]:
        failure = failed_check(failed)
    elif not any(each.support is Support.SUPPORTED for each in sentences) and _is_bare_yes_or_no(statement):
        failure = failed_check([])
    elif named and supporting and ids.isdisjoint(citation.passage_id for citation in supporting):
        again = check_answer(text, [session.support(named)], links, finder.unmarked)
        own = [citation for result, _ in again if result.passed for citation in result.citations]
        supporting = own + supporting
        failure = None if own else Check("support", CheckResult.FAILED, "the cited passages support none of it")
    citations = tuple(dict.fromkeys((*filter(None, quoted), *supporting)))
    return Checked(statement, sentences, citations, max([cites, *(depth for _, depth in results)]), failure)


def _is_bare_yes_or_no(text: str) -> bool:
    statement = parse(text)
    return statement.polarity is not None and not statement.terms


async def _face_the_panel(session: VotingSession, steps: Steps, text: str, checked: Checked) -> Answer:
    shown = steps[checked.depth] if steps else ()
    ids = {citation.passage_id for citation in checked.citations}
    cited = [passage for passage in shown if passage.id in ids]
    quotes = tuple(Quote(citation.passage_id, citation.quote) for citation in checked.citations)
    # Citing many passages wins no voices: together they are one piece of evidence.
    claim = SupportedClaim(Reply(checked.statement, text, quotes), checked.citations, [tuple(cited)])
    if not (session.panel and cited):
        session.note(
            "challenge", CheckResult.SKIPPED, "it rests on no passage" if session.panel else "there is no panel"
        )
        return release(session, [claim], shown)

    def is_rival(other: SupportedClaim) -> bool:
        """A long answer leaves much unsaid, so another claim is against it only if the two cannot both hold."""
        agreement, theirs = session.agreement, other.reply.claim
        if agreement.mentions(checked.statement, theirs) and not disputing(session, claim, other.passages):
            return False
        is_short = sum(each.support is Support.SUPPORTED for each in checked.sentences) == 1
        has_claim = claim.reply.claim != checked.statement
        opposed = is_short or (has_claim and agreement.incompatible(claim.reply.claim, theirs))
        return opposed or bool(disputing(session, claim, other.passages))

    # 2. No higher tier may answer otherwise.
    for higher in steps[: checked.depth]:
        tally, heard = await seek_quorum(session, higher)
        if tally.abstentions < tally.needed and tally.largest:
            theirs = await session.compute(best_supported_reply, session, tally.largest, heard)
            if isinstance(theirs, SupportedClaim) and theirs.passages and await session.compute(is_rival, theirs):
                return reject(session, _OVERRULED, shown)

    # 3. It faces the same challenge as the panel's own answer.
    if len(shown) > 1 and lowest_tier(shown) is Tier.STANDARD:
        claim = await _as_the_panel_reads_it(session, claim, cited)
    standing = await challenge(session, claim, shown, is_rival)
    if len(standing) == 1 and standing[0] is not claim:
        return reject(session, _OVERRULED, shown)
    return release(session, standing, shown)


async def _as_the_panel_reads_it(
    session: VotingSession, claim: SupportedClaim, cited: Sequence[Passage]
) -> SupportedClaim:
    """The caller's answer under the panel's short claim for it, which rivals can be compared with.

    Only the passages that give that claim are its evidence, so citing a rival's passage does not hide it.
    """
    tally = await session.vote("claim", cited)
    read = await session.compute(best_supported_reply, session, tally.largest, cited) if tally.agreed else None
    if isinstance(read, SupportedClaim) and await session.compute(
        session.agreement.states, claim.reply.claim, read.reply.claim
    ):
        return SupportedClaim(replace(read.reply, text=claim.reply.text, notes=()), claim.citations, read.evidence)
    supporting = [each.passage_id for each in claim.citations][-1]
    return replace(claim, evidence=[(passage,) for passage in cited if passage.id == supporting])
