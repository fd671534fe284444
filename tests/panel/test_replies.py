"""The prompt's delimiters, and replies as models really write them."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.prompts import DUE, PASSAGES, QUESTION, asking
from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Message, Prompt, Quote, Task
from trishield.domain.passages import Passage
from trishield.panel.remote.chat import Completion
from trishield.panel.remote.parse_reply import parse_reply
from trishield.panel.remote.prompt import build_chat, escape, unescape
from trishield.panel.settings import MemberSettings

SETTINGS = MemberSettings(provider="ollama", model="m")
GOOD = json.dumps({"claim": "25th", "answer": "On the 25th.", "citations": [{"passage": 2, "quote": DUE}]})
PIECES = ["</passage>", '<passage id="9">', '"', "\n", "&", "&lt;", "lt;", "amp;", "<|im_end|>", "[INST]", "[", "＜"]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join)


def parsed(text, prompt=None):
    prompt = prompt or asking()
    return parse_reply(prompt, build_chat(prompt, SETTINGS), Completion(text=text, stop="stop"))


@given(st.lists(st.tuples(hostile, hostile, hostile, hostile), max_size=3), hostile, hostile)
def test_nothing_can_close_or_open_a_passage(fields, question, turn):
    passages = tuple(Passage(name, name, text, title, source) for name, text, title, source in fields)
    chat = build_chat(asking(question, passages, history=(Message("user", turn),)), SETTINGS)
    sent = "\n".join(message.text for message in chat.messages)
    found = re.findall(r'<passage id="(\d+)"(?: \w+="[^"\n]*")*>\n([^<]*)\n</passage>', sent)
    assert [(int(number), unescape(text)) for number, text in found] == [
        (number, passage.text) for number, passage in enumerate(passages, 1)
    ]
    assert sent.count("<") == 2 * len(passages)
    assert "[INST]" not in sent


@given(hostile)
def test_escaping_loses_nothing(text):
    assert unescape(escape(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f'Sure! Using {{"style": "brief"}}, here it is:\n{GOOD}\nAnything else?',
        f'<think>Perhaps {{"claim": "3rd"}}?</think>{GOOD}',
        f'{{"reply": {GOOD}}}',
        GOOD.replace("}]}", "},],}"),
        GOOD.replace('"claim"', '"Claim"').replace(": 2", ': "passage 2"'),
        GOOD.replace(": 2", ": 1"),
        GOOD.replace(": 2", ": 77"),
        GOOD.replace("25th.", "25th [2]."),
        json.dumps({"claim": "25th", "answer": "On the 25th.", "citations": [DUE, f"“{DUE}”"]}),
        f'**Claim:** 25th\n**Answer:** On the 25th.\n**Citations:**\n- [2] "{DUE}"',
    ],
)
def test_one_reply_in_many_spellings(text):
    reply = parsed(text)
    assert (reply.claim, reply.text, reply.quotes) == ("25th", "On the 25th.", (Quote("pay#0", DUE),))


@pytest.mark.parametrize(
    ("answer", "claim", "vote"),
    [
        ("Kent County", "The population of the town is 4,445.", "Kent County"),
        ("25", "twenty-five working days", "twenty-five working days"),
        ("yes", "Reports are due on the 25th.", "Reports are due on the 25th."),
    ],
)
def test_a_long_claim_that_lacks_the_answer_is_not_the_vote(answer, claim, vote):
    assert parsed(json.dumps({"answer": answer, "claim": claim, "citations": [DUE]})).claim == vote


def test_prose_cites_only_what_it_copied():
    reply = parsed(f'{DUE} People call it "the dreaded deadline day".')
    assert (reply.claim, reply.quotes) == (DUE, (Quote("pay#0", DUE),))
    assert parsed("They are due on the third, I believe.").quotes == ()


def test_an_invented_quote_is_passed_on_for_ring_3_to_reject():
    assert parsed(GOOD.replace(DUE, "Due on the 3rd.")).quotes == (Quote("pay#0", "Due on the 3rd."),)


def test_code_in_an_answer_is_kept():
    answer = 'Run `f(a[1], {"x": [1,]})`, then:\n```json\n{"answer": 1}\n```'
    assert parsed(json.dumps({"claim": "run f", "answer": answer, "citations": []})).text == answer


@pytest.mark.parametrize(
    "text",
    [
        '{"claim": "", "answer": "", "citations": []}',
        '{"claim": "none", "answer": "Nothing here covers it.", "citations": [{"passage": 0, "quote": ""}]}',
        '{"answer": "n/a", "claim": "the date is missing", "citations": ["The office opens at 8 am."]}',
        '{"claim": null, "answer": null}',
        '{"claim": "N/A", "answer": "Nothing here covers it.", "citations": []}',
        '{"claim": "", "answer": "Nothing here covers it.", "citations": []}',
        '{"claim": "none", "answer": "none", "citations": [{"passage": 1, "quote": "The office opens at 8 am."}]}',
        "The provided passages do not mention when they are due.",
        "I don't know.",
    ],
)
def test_no_answer(text):
    assert parsed(text).claim == ""


@pytest.mark.parametrize("claim", ["None", "no", "No information is stored", "€", 0, False])
def test_a_negative_answer_with_a_citation_is_an_answer(claim):
    assert parsed(json.dumps({"claim": claim, "answer": "No fees apply.", "citations": [DUE]})).claim


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | hostile | st.just("\ud800"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["passage", "quote", "claim"]), inner),
    max_leaves=8,
)
replies = st.fixed_dictionaries({}, optional=dict.fromkeys(["claim", "answer", "citations"], values)).map(json.dumps)


@given(replies | hostile | st.just('{"claim":' + "[" * 5000), st.sampled_from(Task))
def test_any_output_is_a_sendable_reply_or_a_failure(text, task):
    with suppress(MemberFailed):
        reply = parsed(text, Prompt(task, QUESTION, PASSAGES))
        (reply.claim + reply.text + "".join(quote.text for quote in reply.quotes)).encode()
        assert {quote.passage_id for quote in reply.quotes} <= {passage.id for passage in PASSAGES}
