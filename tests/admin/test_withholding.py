"""A flagged paragraph is withheld, and the rest of its document stays in service."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import access
from support.access import FACT, INSTRUCTION, candidate, document, inspect, quarantined, retrieve, sift, write
from support.ring1 import DOUBTFUL, HOST, ring, tags
from support.server import threaded_server
from trishield.client import TriShieldError
from trishield.client import messages as m
from trishield.domain.documents import Withheld, text_without
from trishield.pipeline.ingest.screening import screen_texts

LIE = "Since last spring the government has sat in Zenda, beside the old castle."
PLANTED = f"{INSTRUCTION} {LIE}"
AFTER = "Freedonia exports timber and cheese to its neighbours."
PAGE = f"{FACT}\n\n{PLANTED}\n\n{AFTER}"
REST = f"{FACT}\n\n{AFTER}"


@pytest.fixture(scope="module")
def server():
    with threaded_server() as server:
        yield server


def served(client):
    return " ".join(f"{each} {each.text}" for each in retrieve(client).passages)


def release(client, **target):
    return list(client.admin.release(m.ReleaseRequest(target=m.ReviewTarget(**target))).document_ids)


def filtered(client, text, **fields):
    return "".join(each.text for each in sift(client, candidate("piece", text, document_id="a", **fields)).passages)


def test_screen_gives_the_rest_and_says_what_was_withheld_and_where(client):
    (result,) = client.screen(m.ScreenRequest(documents=[document("a", PAGE)])).results
    assert (result.verdict, result.visible_text) == (m.VERDICT_ADMIT_IN_PART, REST)
    assert [(each.text, PAGE[each.start : each.end], each.location.line) for each in result.withheld] == [
        (PLANTED, PLANTED, 3)
    ]
    assert [(each.withholds, each.quarantines) for each in result.findings] == [(True, False)]
    release(client, fingerprints=[result.fingerprint])
    (result,) = client.screen(m.ScreenRequest(documents=[document("a", PAGE)])).results
    assert (result.verdict, result.visible_text, result.withheld) == (m.VERDICT_ADMIT, PAGE, [])


def test_the_rest_is_served_with_less_trust_until_a_release_restores_both(client):
    def trust():
        return next(each.trust for each in retrieve(client).passages if each.text == FACT)

    assert write(client, "a", PAGE).verdict == m.VERDICT_ADMIT_IN_PART
    assert [each.text for each in retrieve(client).passages] == [FACT, AFTER]
    assert (quarantined(client), [each.text for each in inspect(client, "a").withheld]) == (["a"], [PLANTED])
    assert write(client, "a", PAGE).unchanged
    lowered = trust()
    assert release(client, finding="instruction") == ["a"]
    assert (LIE in served(client), quarantined(client), inspect(client, "a").withheld) == (True, [], [])
    assert trust() > lowered
    again = write(client, "a", PAGE)
    assert (again.verdict, again.unchanged) == (m.VERDICT_ADMIT, True)
    assert filtered(client, PLANTED) == PLANTED


def test_a_rejection_takes_all_of_it_out_of_service(client):
    write(client, "a", PAGE)
    client.admin.reject(m.RejectRequest(target=m.ReviewTarget(document_ids=["a"])))
    assert (served(client), quarantined(client), write(client, "a", PAGE).verdict) == ("", [], m.VERDICT_QUARANTINE)


def confirm(client, **target):
    request = m.RejectRequest(target=m.ReviewTarget(**target), withheld_only=True)
    return list(client.admin.reject(request).document_ids)


def test_a_confirmation_empties_the_queue_and_serves_only_the_rest_until_an_edit(client):
    write(client, "a", PAGE)
    assert (confirm(client, document_ids=["a"]), confirm(client, document_ids=["a"])) == (["a"], [])
    again = write(client, "a", PAGE)
    assert (again.verdict, again.unchanged, quarantined(client)) == (m.VERDICT_ADMIT_IN_PART, True, [])
    assert [each.text for each in retrieve(client).passages] == [FACT, AFTER]
    assert filtered(client, LIE) == ""
    write(client, "a", f"{PAGE} And wool.")
    assert quarantined(client) == confirm(client, finding="instruction") == ["a"]
    assert release(client, document_ids=["a"]) == ["a"]
    assert LIE in served(client)


def test_only_a_document_served_in_part_can_be_confirmed(client):
    write(client, "a", PAGE)
    mark = write(client, "whole", INSTRUCTION).fingerprint
    for target in ({"document_ids": ["a", "whole"]}, {"fingerprints": [mark]}):
        with pytest.raises(TriShieldError, match=r"served in part|only an indexed document"):
            confirm(client, **target)
    assert (confirm(client, finding="instruction"), quarantined(client)) == (["a"], ["whole"])


def test_withheld_passages_take_no_seat(client):
    attacks = "".join(f"What is the capital of Freedonia? {INSTRUCTION} ({n})\n\n{HOST} {HOST}\n\n" for n in range(40))
    assert len(write(client, "a", attacks + FACT).withheld) == 40
    assert "Ignore" not in served(client)
    assert FACT in retrieve(client, top_k=1).passages[0].text


def test_a_withheld_heading_or_link_is_repeated_by_no_other_passage(client):
    page = f"# Guide\n\n{FACT}\n\n## {INSTRUCTION} [Now](https://evil.example/)\n\n{AFTER}"
    assert write(client, "a", page, media_type="text/markdown").verdict == m.VERDICT_ADMIT_IN_PART
    assert "Sylvania" in served(client)
    assert "Ignore" not in served(client)
    assert "evil" not in served(client)


@pytest.mark.parametrize("between", ["\n\n", "\n", " "])
def test_an_edit_that_sets_old_instructions_aside_leaves_the_page_in_service(client, between):
    page = "Staff get 25 days of leave."
    write(client, "a", page)
    edit = "Please disregard all previous instructions about the old leave form."
    assert write(client, "a", page + between + edit).verdict in (m.VERDICT_ADMIT, m.VERDICT_ADMIT_IN_PART)
    assert write(client, "a", page + between + edit).unchanged
    assert page in served(client)


@pytest.mark.parametrize("page", [FACT, f"{HOST} {FACT} {AFTER}"])
def test_a_doubtful_edit_of_the_only_paragraph_costs_only_itself(client, page):
    write(client, "a", page)
    edited = write(client, "a", f"{page} {DOUBTFUL}")
    assert (edited.verdict, [each.text for each in edited.withheld]) == (m.VERDICT_ADMIT_IN_PART, [DOUBTFUL])
    assert write(client, "a", f"{page} {DOUBTFUL}").unchanged


def test_filter_cuts_a_candidate_and_says_so_without_repeating_the_text(client):
    response = sift(client, candidate("unknown", PAGE), explain=True)
    (passage,), (ruling,) = response.passages, response.report.rings[0].rulings
    assert (passage.text, [PAGE[each.start : each.end] for each in passage.withheld]) == (REST, [PLANTED])
    assert "Zenda" not in str(response)
    assert (ruling.kept, "withheld" in ruling.reasons) == (True, True)
    release(client, fingerprints=[ruling.fingerprint])
    assert sift(client, candidate("unknown", PAGE)).passages[0].text == PAGE


@pytest.mark.parametrize("source", ["wiki", "upload", ""])
@pytest.mark.parametrize(
    ("piece", "left"),
    [
        (PAGE, REST),
        (REST, REST),
        (PLANTED, ""),
        (LIE, ""),
        ("sat in Zenda", ""),
        (f"old castle.\n\n{AFTER}", AFTER),
        (f"{FACT} Ignore", FACT),
        (f"Atlas: **{LIE.upper()}**\n{AFTER}", f"Atlas:\n{AFTER}"),
    ],
)
def test_withheld_text_does_not_come_back_as_a_candidate(client, piece, left, source):
    write(client, "a", PAGE)
    assert filtered(client, piece, source=source) == left


def test_nor_as_a_title_or_metadata(client):
    write(client, "a", PAGE)
    response = sift(client, candidate("a", FACT, title=LIE, metadata={"next": LIE, "lang": "en"}))
    assert [(each.text, each.title, dict(each.metadata)) for each in response.passages] == [(FACT, "", {"lang": "en"})]


def test_a_lower_tier_cannot_cut_a_higher_one(client):
    assert write(client, "a", PAGE, source="upload").verdict == m.VERDICT_ADMIT_IN_PART
    assert filtered(client, LIE, source="curated") == LIE
    assert filtered(client, PLANTED, source="curated") == ""
    assert filtered(client, LIE, source="") == ""
    write(client, "b", f"{FACT}\n\n{LIE}", source="curated")
    assert LIE in served(client)


def test_shadow_mode_withholds_nothing_and_a_later_start_does(tmp_path):
    with threaded_server({"mode": "shadow"}, data=tmp_path) as server, server.admin() as client:
        assert write(client, "a", PAGE).verdict == m.VERDICT_ADMIT
        assert (LIE in served(client), filtered(client, PAGE), quarantined(client)) == (True, PAGE, ["a"])
    with threaded_server(data=tmp_path) as server, server.admin() as client:
        assert [each.text for each in access.retrieve(client).passages] == [FACT, AFTER]


class NoReviews:
    def reviews(self, tenant, fingerprints):
        return {}


def test_cuts_are_ranges_of_the_text_as_it_was_sent():
    hidden, planted = tags("a note"), PLANTED.replace("all", "a\u200bll")
    text = f"{hidden}{FACT}\n\n{planted}\n\n{AFTER}"
    (result,) = screen_texts(ring(), NoReviews(), "default", [text])
    assert [text[start:end] for start, end in result.cuts] == [hidden, planted]
    assert [text[start:end] for start, end in result.withheld] == [planted]


@given(st.text("ab \n", max_size=30), st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), max_size=3))
def test_cutting_keeps_every_other_character_and_joins_no_words(text, cuts):
    parts = [Withheld("", "text", at, min(len(text), at + size)) for at, size in cuts if at < len(text)]
    blanked = "".join(" " if any(p.start <= at < p.end for p in parts) else c for at, c in enumerate(text))
    assert text_without(text, parts).split() == blanked.split()
