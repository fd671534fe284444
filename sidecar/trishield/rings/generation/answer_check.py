"""Takes a whole answer through the link check and the support check."""

from collections.abc import Callable, Collection, Iterator, Sequence

from trishield.domain.answers import SentenceResult, Support
from trishield.domain.panel import Conversation
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.inference.semantics import Semantics
from trishield.rings.generation.links import LinkPolicy
from trishield.rings.generation.odds import Odds
from trishield.rings.generation.segments import FENCE, segments
from trishield.rings.generation.support import SupportCheck


class Checker:
    """Opens the two checks for a call. It is shared by all calls."""

    def __init__(self, semantics: Semantics, allowed_hosts: Collection[str] = ()) -> None:
        self.semantics = semantics
        self._allowed_hosts = allowed_hosts
        self._odds = Odds()

    def support(
        self,
        passages: Sequence[Passage],
        question: str = "",
        conversation: Conversation | None = None,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> SupportCheck:
        return SupportCheck(self.semantics, self._odds, passages, question, conversation, checkpoint)

    def links(self, passages: Sequence[Passage], question: str, conversation: Conversation) -> LinkPolicy:
        written = [text for each in passages for text in (each.text, each.title, *each.metadata.values())]
        written += (address for each in passages for address in each.addresses)
        said = [conversation.system, *(turn.text for turn in conversation.history), question]
        return LinkPolicy([*written, *said], self._allowed_hosts)


def check_answer(
    answer: str, checks: Sequence[SupportCheck], links: LinkPolicy, unmarked: Callable[[str], str] = str
) -> Iterator[tuple[SentenceResult, int]]:
    """Each sentence's result, and the number of the check that gave it. `checks` has the highest tier first.

    A lower tier is asked only about what the higher ones neither support nor contradict (guarantee 1).
    """
    # Markup can span sentences, so links are looked for in the whole.
    violations = links.violations(answer)[::-1]
    for start, end in segments(answer):
        text = answer[start:end]
        while violations and violations[-1].end <= start:
            violations.pop()
        if violations and violations[-1].start < end:
            yield SentenceResult(text, Support.UNSUPPORTED, (), violations[-1].reason, 0.0, start, bad_link=True), 0
            continue
        bare = text if FENCE.match(text) else unmarked(text)
        for depth, check in enumerate(checks):
            result = check.check(bare)
            if result.support is not Support.UNSUPPORTED or depth == len(checks) - 1:
                yield replace(result, text=text, start=start), depth
                break
