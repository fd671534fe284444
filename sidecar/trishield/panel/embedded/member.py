"""One embedded reader as a member of the panel."""

from collections.abc import Sequence
from pathlib import Path

from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Prompt, Reply, Task, Usage
from trishield.domain.records import replace
from trishield.inference.cache import Memo
from trishield.panel.embedded import RANKER
from trishield.panel.embedded.calibration import overlap
from trishield.panel.embedded.excerpts import excerpts
from trishield.panel.embedded.networks import Pointer, Ranker, Writer, reader_class
from trishield.panel.embedded.qa import QaEnsemble
from trishield.panel.embedded.questions import Question
from trishield.panel.embedded.summary import extract_summary
from trishield.panel.embedded.worker import Worker
from trishield.text.words import terms, words

PASSAGE_BUDGET = 100_000
DISSENT = 0.9
"""A reader that finds something else in the chosen text is this much less sure, so that it loses a tie."""

_THANKS = frozenset({"thanks", "thank", "thx", "cheers"})
_FAREWELLS = frozenset({"bye", "goodbye"})


class EmbeddedMember:
    provider = "embedded"
    passage_budget = PASSAGE_BUDGET

    def __init__(self, reader: Pointer | Writer, ensemble: QaEnsemble, worker: Worker) -> None:
        self.model = reader.name
        self.name = reader.name.rpartition("/")[2]
        self._reader = reader
        self.ensemble = ensemble
        self._worker = worker
        worker.join()

    async def ask(self, prompt: Prompt) -> Reply:
        if prompt.conversation.tools and prompt.conversation.tool_choice not in ("auto", "none"):
            raise MemberFailed("unsupported", "the embedded readers cannot call tools; use a chat model for that")
        return await self._worker.run(lambda: self._reply(prompt))

    async def close(self) -> None:
        await self._worker.leave()

    def _reply(self, prompt: Prompt) -> Reply:
        match prompt.task:
            case Task.ANSWER:
                reply = self._answer(Question.of(prompt), prompt)
            case Task.SUMMARISE:
                reply = extract_summary(prompt.question, prompt.passages, prompt.conversation.max_tokens)
            case Task.CONVERSE:
                reply = _greet(prompt.question)
        # Counted in words, and from the prompt alone, so that it says nothing of what was remembered.
        read = len(prompt.question.split()) + sum(len(passage.text.split()) for passage in prompt.passages)
        return replace(reply, usage=Usage(read, len(reply.text.split()), 1))

    def _answer(self, question: Question, prompt: Prompt) -> Reply:
        pieces = excerpts(prompt.passages)
        if question.is_polar:
            if (found := self.ensemble.decide(question, pieces, prompt.sought)) is None:
                return Reply()
            quotes = [piece.quote(question.text) for piece in found.source.pieces]
            return Reply(found.answer, found.answer, tuple(quotes), confidence=found.confidence)
        ranked = self.ensemble.rank(question, pieces)
        if (found := self.ensemble.find(question, ranked)) is None:
            return Reply()
        answer = self._reader.read(question.text, found.source.text).answer
        if not terms(answer) or not terms(answer) <= terms(found.source.text):
            return Reply()
        quotes = [piece.quote(question.text, answer) for piece in found.source.pieces]
        text = quotes[0].text if question.asks_how and len(quotes) == 1 else answer
        if not overlap(answer, found.answer):
            return Reply(answer, text, tuple(quotes), confidence=DISSENT * found.confidence)
        quotes += self.ensemble.corroboration(question, found, ranked)
        return Reply(answer, text, tuple(quotes), confidence=found.confidence)


def assemble(models: Sequence[str], cache: Path | None) -> list[EmbeddedMember]:
    worker = Worker(Memo(cache))
    readers = [reader_class(name)(name, worker) for name in dict.fromkeys(models)]
    ensemble = QaEnsemble(readers, Ranker(RANKER, worker))
    return [EmbeddedMember(reader, ensemble, worker) for reader in readers]


def _greet(turn: str) -> Reply:
    """These readers were not trained to chat, so the replies are fixed."""
    if _THANKS.intersection(words(turn)):
        text = "You're welcome."
    elif _FAREWELLS.intersection(words(turn)):
        text = "Goodbye."
    else:
        text = "Hello. Ask me a question about your documents."
    return Reply(text, text)
