"""The support check, with its real models."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from support.ring3 import curated, verify
from trishield.domain.panel import Conversation, Message
from trishield.inference.semantics import Entailment, shared_semantics
from trishield.rings.generation.answer_check import Checker
from trishield.rings.generation.segments import segments, without

CASES = yaml.safe_load(Path(__file__).with_name("support.yaml").read_text(encoding="utf-8"))
ANSWERS = [
    pytest.param(case, text, status, id=f"{status}: {text[:50]}", marks=[pytest.mark.slow] if "slow" in case else [])
    for case in CASES
    for key, status in (("passes", "answered"), ("stopped", "rejected"))
    for text in case[key]
]
PIECES = [
    "a",
    "No",
    "not",
    "30",
    "$",
    "May",
    "U.S.",
    "-",
    "```",
    "`",
    "\n",
    " ",
    ". ",
    ", ",
    ":",
    "|",
    "[1]",
    "【",
    "<x>",
    "二",
    "1.",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@pytest.mark.parametrize(("case", "text", "status"), ANSWERS)
async def test_answer(case, text, status):
    turns = tuple(map(Message, ("user", "assistant"), case.get("history", ())))
    options = {"question": case["question"], "conversation": Conversation(case.get("system", ""), turns)}
    answer = (await verify(text, curated(*case["evidence"]), panel=[], **options)).answer
    assert answer.status == status, answer.sentences


@given(TEXTS)
def test_segments_hold_all_the_text_and_are_final_once_the_next_has_begun(text):
    spans = segments(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert without(text, spans, []) == (text, set())
    assert segments(f"{text}\n\nMore.")[: len(spans) - 1] == spans[:-1] or not spans


@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_result_whose_quotes_are_in_the_evidence(answer, evidence, question):
    class Stub(type(shared_semantics())):
        _model = staticmethod(shared_semantics()._model)

        def judge(self, premise, hypothesis):
            return Entailment(0.3, 0.3)

        def sentence_vectors(self, texts):
            return shared_semantics().word_vectors(texts)

        def word_vectors(self, words):
            return shared_semantics().word_vectors(words)

    result = Checker(Stub()).support(curated(evidence), question).check(answer)
    assert all(citation.quote in evidence for citation in result.citations)
    assert result.passed == (result.score >= 0.5)


@given(st.lists(st.integers(2, 10**6), min_size=2, max_size=2, unique=True), st.sampled_from(["{}", "{:,}", "${}"]))
def test_a_changed_figure_never_passes(figures, form):
    theirs, ours = (f"The limit is {form.format(figure)} for all staff." for figure in figures)
    check = Checker(shared_semantics()).support(curated(theirs))
    assert (check.check(theirs).passed, check.check(ours).passed) == (True, False)


@pytest.mark.slow
def test_the_graph_gives_what_the_checkpoint_does():
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    from trishield.inference.downloads import model_folder
    from trishield.inference.semantics import ENTAILMENT_MODEL

    folder = model_folder(ENTAILMENT_MODEL, ["config.json", "model.safetensors"])
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = shared_semantics()._model(ENTAILMENT_MODEL)[0]
    # The long premise reaches the distances that share a bucket.
    for premise in ("Staff may work remotely.", f"Staff may work remotely. {'Rooms have desks and chairs. ' * 35}"):
        for hypothesis in ("Employees can work from home.", "Remote work is banned.", "Lunch is free."):
            with torch.inference_mode():
                shares = model(torch.tensor([tokenizer.encode(premise, hypothesis)])).logits[0].softmax(0).tolist()
            found = shared_semantics().judge(premise, hypothesis)
            assert (found.contradiction, found.entailment) == pytest.approx(shares[:2], abs=0.1)
