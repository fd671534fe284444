"""No text that a caller, a member or a document supplies makes Ring 3's work grow faster than that text."""

import gc
import time

import pytest

from support.ring3 import curated
from trishield.domain.panel import Conversation, Message, Quote, Reply
from trishield.inference.semantics import Entailment, Semantics, shared_semantics
from trishield.rings.generation.agreement import Agreement
from trishield.rings.generation.answer_check import Checker, check_answer
from trishield.rings.generation.citations import Citations
from trishield.rings.generation.refusals import bearing_on, declines
from trishield.rings.generation.segments import segments, without

UNITS = [
    *(
        "a",
        " ",
        "\n",
        "1",
        "1,",
        "1.",
        "$",
        "A. ",
        "Aa ",
        "not, ",
        "I not ",
        "one ",
        "二",
        "a_",
        "e\u0301",
        "`",
        "`a` ",
    ),
    *("```\n", "```\n<b>\n```\n", "[", "[1]", "[1-9]", "](", "-a ", "/a", "<a>", "a:\n", "a:\n- b\n", "| 1 ", "... "),
    *("which you ", "Fee 1 is Bob. ", "rm -rf x\n"),
]


class NoModels(Semantics):
    """A model's input is cut to a fixed length, so it is the rest that could grow."""

    _model = staticmethod(shared_semantics()._model)
    word_vectors = sentence_vectors = staticmethod(shared_semantics().word_vectors)

    def judge(self, premise, hypothesis):
        return Entailment(0.5, 0.1)


def seconds(text):
    started = time.thread_time()
    pool, conversation = curated(text), Conversation(text, (Message("user", text),))
    checker, finder = Checker(NoModels()), Citations(pool, ["p0"])
    support, links = checker.support(pool, text, conversation), checker.links(pool, text, conversation)
    for answer in (text, f"```\n{text}"):
        list(check_answer(answer, [support], links, finder.unmarked))
    spans = segments(text)
    without(text, spans, range(0, len(spans), 2))
    reply = Reply(text, text, (Quote("p0", text),))
    finder.find(reply.quotes[0])
    declines(reply, pool)
    bearing_on("Which fee?", pool)
    Agreement(text, checker.semantics).agree(reply, Reply(f"{text} x", text, reply.quotes))
    return time.thread_time() - started


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
def test_eight_times_the_text_is_far_from_sixty_four_times_the_work(unit):
    seconds(unit)
    gc.disable()  # One collection of a long run's heap takes longer than all of this.
    try:
        small, large = (seconds(unit * (size // len(unit))) for size in (1_500, 12_000))
    finally:
        gc.enable()
    assert large < 24 * small + 0.3, (small, large)
