"""What becomes of a sentence from a model that has read every tier at once."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trishield.domain.answers import SentenceResult, Support
from trishield.domain.panel import Conversation
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.rings.generation.answer_check import Checker
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.segments import FENCE

ONLY_UNTRUSTED = "only untrusted text supports this"


@dataclass(frozen=True, slots=True)
class SentenceVerdict:
    result: SentenceResult
    withheld: bool = False


class TieredSupport:
    """For one call. It runs models, so it belongs off the event loop; threads take turns."""

    def __init__(
        self,
        checker: Checker,
        passages: Sequence[Passage],
        question: str,
        conversation: Conversation,
        checkpoint: Callable[[], None],
        *,
        withhold_unsupported: bool = False,
    ) -> None:
        tiers = {passage.tier for passage in passages}
        # The conversation alone may support a sentence, so there is always a step above the untrusted one.
        steps = sorted(tiers if tiers - {Tier.UNTRUSTED} else {*tiers, Tier.STANDARD}, reverse=True)
        self._checks = {
            tier: checker.support([each for each in passages if each.tier >= tier], question, conversation, checkpoint)
            for tier in steps
        }
        self._citations = Citations(passages, [passage.id for passage in passages])
        self._withhold_unsupported = withhold_unsupported
        self._verdicts: dict[str, SentenceVerdict] = {}
        self._lock = threading.Lock()
        self.can_withhold = withhold_unsupported or steps != [Tier.STANDARD]
        """If not, the verdicts are only reported, and no text need wait for them."""

    def prepare(self) -> None:
        """Reads the evidence ahead of the first sentence."""
        with self._lock:
            next(iter(self._checks.values())).prepare()

    def judge(self, text: str) -> SentenceVerdict:
        with self._lock:
            if text not in self._verdicts:
                verdict = self._judge(text if FENCE.match(text) else self.unmarked(text))
                self._verdicts[text] = replace(verdict, result=replace(verdict.result, text=text))
            return self._verdicts[text]

    def unmarked(self, text: str) -> str:
        return self._citations.unmarked(text)

    def _judge(self, text: str) -> SentenceVerdict:
        """A lower tier is asked only about what the higher ones neither support nor contradict (guarantee 1)."""
        result = SentenceResult(text, Support.UNSUPPORTED)
        for tier, check in self._checks.items():
            found = check.check(text)
            if tier is Tier.UNTRUSTED:
                # Untrusted text vouches for nothing, and cannot have a sentence withheld by contradicting it.
                if found.support is Support.SUPPORTED:
                    return SentenceVerdict(replace(result, reason=ONLY_UNTRUSTED), withheld=True)
                break
            result = found
            if result.passed:
                return SentenceVerdict(result)
            if result.support is Support.CONTRADICTED:
                outranks = tier is Tier.CURATED or tier > min(self._checks)
                return SentenceVerdict(result, outranks or self._withhold_unsupported)
        return SentenceVerdict(result, self._withhold_unsupported)
