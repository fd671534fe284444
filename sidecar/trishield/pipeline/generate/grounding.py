"""Finds, among the replies that agree, the text that may be released. It runs models, so it belongs on a thread."""

from collections.abc import Sequence
from dataclasses import dataclass

from trishield.domain.answers import Citation, SentenceResult, Support
from trishield.domain.decisions import Check, CheckResult
from trishield.domain.panel import Quote, Reply, Task
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.pipeline.generate.voting import VotingSession
from trishield.rings.generation.answer_check import check_answer
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.links import LinkPolicy
from trishield.rings.generation.segments import without
from trishield.rings.generation.statements import parse
from trishield.rings.generation.support import SupportCheck
from trishield.rings.generation.voices import SupportedClaim, evidence_for

_CLAIM_ALONE = "Only the panel's claim is given, since no supported part of its full text states it."


@dataclass(frozen=True, slots=True)
class _Trimmed:
    text: str
    kept: list[SentenceResult]
    failed: list[SentenceResult]
    withheld: int


def best_supported_reply(
    session: VotingSession, side: Sequence[Reply], shown: Sequence[Passage]
) -> SupportedClaim | Check:
    """The supported part of a reply, if it still states the claim; else the claim alone; else the check that failed.

    A member's quotes only say where it read its claim. One that is not in its passage is dropped.
    """
    prompt, agreement = session.prompt, session.agreement
    finder = Citations(shown)
    quoted = {reply: [*dict.fromkeys(filter(None, map(finder.find, reply.quotes)))] for reply in side}
    cited = [citation for its in quoted.values() for citation in its]
    ids = {citation.passage_id for citation in cited}
    support = session.support(shown)
    # A passage that no member relied on cannot plant a link.
    links = session.links([passage for passage in shown if passage.id in ids])
    # The shortest claim is the one that they all made.
    replies = sorted(side, key=lambda reply: len(reply.claim))
    claim = replies[0].claim

    def answers(trimmed: _Trimmed) -> bool:
        is_supported = any(result.support is Support.SUPPORTED for result in trimmed.kept)
        if prompt.task is Task.SUMMARISE:
            return is_supported
        # A bare yes or no, or a word as plain as "table", asserts nothing by itself, and rests on its quotes.
        is_quoted = any(parse(claim).polarity is not None or claim.lower() in each.quote.lower() for each in cited)
        return bool(trimmed.kept) and (is_supported or is_quoted) and agreement.states(trimmed.text, claim)

    tried: dict[str, _Trimmed] = {}
    usable = []
    for reply in replies:
        if reply.text not in tried:
            tried[reply.text] = trimmed = _trim(reply.text, support, links)
            if answers(trimmed):
                usable.append(reply)
                if not trimmed.withheld:
                    break
    if usable:
        reply = min(usable, key=lambda each: tried[each.text].withheld)
        best = tried[reply.text]
        notes = (_withheld_note(best.withheld),) if best.withheld else ()
    else:
        reply, best, notes = replies[0], tried.get(claim) or _trim(claim, support, links), (_CLAIM_ALONE,)
        if not answers(best):
            return failed_check([*best.failed, *tried[reply.text].failed])
    supporting = [citation for result in best.kept for citation in result.citations]
    citations = _merged(quoted[reply] or cited, supporting)
    quotes = tuple(Quote(citation.passage_id, citation.quote) for citation in citations)
    evidence = evidence_for([each.claim for each in side], cited or supporting, shown, agreement)
    released = replace(reply, claim=claim, text=best.text, quotes=quotes, notes=(*reply.notes, *notes))
    return SupportedClaim(released, citations, evidence)


def failed_check(failed: Sequence[SentenceResult]) -> Check:
    if link := next((result for result in failed if result.bad_link), None):
        return Check("links", CheckResult.FAILED, f"the answer has {link.reason}")
    reason = f"the passages do not support the answer{f': {failed[0].reason}' if failed else ''}"
    return Check("support", CheckResult.FAILED, reason, score=min((each.score for each in failed), default=None))


def _trim(text: str, support: SupportCheck, links: LinkPolicy) -> _Trimmed:
    results = [result for result, _ in check_answer(text, [support], links)]
    spans = [(result.start, result.start + len(result.text)) for result in results]
    rest, gone = without(text, spans, [number for number, result in enumerate(results) if not result.passed])
    # What is left may join up into markup that the whole did not have.
    if gone and links.violations(rest):
        rest, gone = "", set(range(len(results)))
    kept = [result for number, result in enumerate(results) if number not in gone]
    return _Trimmed(rest, kept, [result for result in results if not result.passed], len(gone))


def _merged(quoted: Sequence[Citation], supporting: Sequence[Citation]) -> tuple[Citation, ...]:
    """The members' quotes, and what the check found beside them."""
    added = (
        found
        for found in supporting
        if not any(
            own.passage_id == found.passage_id and (own.quote in found.quote or found.quote in own.quote)
            for own in quoted
        )
    )
    return tuple(dict.fromkeys((*quoted, *added)))


def _withheld_note(count: int) -> str:
    return f"The text leaves out {count} of the panel's sentences, which the passages do not support."
