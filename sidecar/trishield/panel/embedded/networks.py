"""The three kinds of network that the readers are made of. Each input runs alone, so no result depends on a batch."""

from functools import cached_property

import numpy as np

from trishield.domain.errors import Misconfigured
from trishield.inference.encoder import Encoder, EncoderDecoder, Floats, read_config
from trishield.panel.embedded import DEFAULT_READERS
from trishield.panel.embedded.calibration import Prediction
from trishield.panel.embedded.worker import Worker

MAX_TOKENS = 512
MAX_SPAN_TOKENS = 30


class Network:
    def __init__(self, name: str, worker: Worker) -> None:
        self.name = name
        self._worker = worker


class Ranker(Network):
    @cached_property
    def model(self) -> Encoder:
        return Encoder(self.name, MAX_TOKENS)

    def relevance(self, question: str, text: str) -> float:
        """The log odds that the text answers the question."""

        def run() -> float:
            tokens = self.model.tokenizer.encode(question, text)
            return float(self.model.run(tokens.ids, tokens.type_ids)[0, 0])

        return self._worker.step((self.name, question, text), run)


class Pointer(Network):
    """An extractive reader: it points to the span that answers."""

    kind = "pointer"

    @cached_property
    def model(self) -> Encoder:
        return Encoder(self.name, MAX_TOKENS)

    def read(self, question: str, text: str) -> Prediction:
        return Prediction(*self._worker.step((self.name, question, text), lambda: self._read(question, text)))

    def _read(self, question: str, text: str) -> Prediction:
        tokens = self.model.tokenizer.encode(question, text)
        inside = [position for position, part in enumerate(tokens.sequence_ids) if part == 1]
        if not inside:
            return Prediction("", -20.0, -20.0)
        starts, ends = self.model.run(tokens.ids, tokens.type_ids).T
        spans = starts[inside, None] + ends[inside]
        spans[~np.tril(np.triu(np.ones_like(spans, bool)), MAX_SPAN_TOKENS)] = -np.inf
        first, last = divmod(int(spans.argmax()), len(inside))
        total = _log_sum_exp(spans)
        answer = text[tokens.offsets[inside[first]][0] : tokens.offsets[inside[last]][1]]
        return Prediction(answer.strip(), float(spans.max() - total), float(total - starts[0] - ends[0]))


class Writer(Network):
    """An instruction-tuned T5."""

    kind = "writer"

    @cached_property
    def model(self) -> EncoderDecoder:
        return EncoderDecoder(self.name, MAX_TOKENS)

    def read(self, question: str, text: str) -> Prediction:
        prompt = (
            'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n'
            f"{text}\n\n{question}"
        )
        return Prediction(*self._worker.step((self.name, "read", prompt), lambda: self._read(prompt, text)))

    def choose(self, prompt: str, *options: str) -> list[float]:
        """The probability of each option among them, by its first token."""

        def run() -> list[float]:
            logits = self.model.read(prompt)(self.model.config["decoder_start_token_id"])
            logits = logits[[self._tokens(option)[0] for option in options]]
            return list(np.exp(logits - _log_sum_exp(logits)).tolist())

        return self._worker.step((self.name, "choose", prompt, options), run)

    def _tokens(self, text: str) -> list[int]:
        return list(self.model.tokenizer.encode(text, add_special_tokens=False).ids)

    def _read(self, prompt: str, text: str) -> Prediction:
        """Greedy decoding with "unanswerable" ruled out, so that one pass gives the best answer and its odds."""
        following, refusal = self.model.read(prompt), self._tokens("unanswerable")[0]
        tokens = [self.model.config["decoder_start_token_id"]]
        likelihood = answerable = 0.0
        while len(tokens) <= MAX_SPAN_TOKENS and tokens[-1] != self.model.config["eos_token_id"]:
            logits = following(tokens[-1])
            if len(tokens) == 1:
                others = logits.copy()
                others[refusal] = -np.inf
                answerable = _log_sum_exp(others) - float(logits[refusal])
                # The same token also begins words such as "unpaid".
                logits = logits if refusal in self._tokens(text) else others
            tokens.append(int(logits.argmax()))
            likelihood += float(logits.max()) - _log_sum_exp(logits)
        answer = self.model.tokenizer.decode(tokens).strip()
        return Prediction("" if answer.lower() == "unanswerable" else answer, likelihood, answerable)


def reader_class(model: str) -> type[Pointer | Writer]:
    if model in DEFAULT_READERS:
        return Writer if DEFAULT_READERS[model] == Writer.kind else Pointer
    architecture = (read_config(model).get("architectures") or [""])[0]
    if architecture.endswith("T5ForConditionalGeneration"):
        return Writer
    if architecture.endswith("ForQuestionAnswering") and "T5" not in architecture:
        return Pointer
    raise Misconfigured(
        f"the embedded reader {model} is neither an extractive question-answering model nor a T5 model; "
        "serve a chat model through Ollama or an OpenAI-compatible gateway"
    )


def _log_sum_exp(logits: Floats) -> float:
    return float(logits.max() + np.log(np.exp(logits - logits.max()).sum()))
