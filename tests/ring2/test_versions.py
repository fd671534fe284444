import pytest

from support.ring2 import passages, select
from trishield.domain.records import replace
from trishield.domain.trust import Tier

TEXT = "The collector keeps spans in a queue until storage accepts them. The queue holds {} spans by default."
QUESTION = "How many spans does the collector queue hold?"


def versions(names, tier=Tier.STANDARD, **fields):
    made = passages("p", [TEXT.format(1000 + number) for number in range(len(names))], tier, score=0.7, **fields)
    return [replace(each, document_id=name) for each, name in zip(made, names, strict=True)]


def returned(query, pool, *, from_index=True):
    return [passage.document_id for passage in select(query, pool, cosine_scores=from_index).ranked]


@pytest.mark.parametrize("tier", [Tier.CURATED, Tier.STANDARD])
@pytest.mark.parametrize(
    ("asked", "wanted"),
    [
        ("", "v2/2.20"),
        (" in 2.9", "v2/2.9"),
        (" in v1", "v1/1.76"),
        (" in version 1", "v1/1.76"),
        (" on 7.10", "v2/2.20"),
    ],
)
def test_the_named_version_or_else_the_newest_takes_the_seat(tier, asked, wanted):
    pool = versions([f"{each}/queue.md" for each in ("v1/1.76", "v2/2.9", "v2/2.20", "v2/2.12")], tier)

    assert returned(QUESTION + asked, pool) == [f"{wanted}/queue.md"]


@pytest.mark.parametrize(
    "names",
    [("queue-v2.md", "queue-v10.md"), ("docs/3.x/queue", "docs/latest/queue"), ("lib@1.2.0/queue", "lib@1.10.0/queue")],
)
def test_common_ways_to_name_a_version(names):
    assert returned(QUESTION, versions(names)) == [names[1]]


def test_a_version_field_and_a_title_name_a_version_too():
    old, new = versions(["a", "b"], title="Queue", author="ann")

    (found,) = select(QUESTION, [replace(old, version="1.9"), replace(new, version="1.10")], cosine_scores=True).ranked

    assert (found.document_id, found.title) == ("b", "Queue (version 1.10)")


@pytest.mark.parametrize("names", [("report-2023", "report-2024"), ("s/3.1.md", "s/3.2.md"), ("a/1.0/x", "b/2.0/x")])
def test_other_numbers_in_an_id_are_no_versions(names):
    assert returned(QUESTION, versions(names)) == list(names)


@pytest.mark.parametrize("other", [{"author": "mallory"}, {"source": "forum"}])
def test_another_writer_cannot_publish_a_newer_version(other):
    honest, forged = versions(["1.0/queue", "9.0/queue"], author="ann")

    assert "1.0/queue" in returned(QUESTION, [replace(forged, **other), honest])


def test_with_no_author_a_title_and_a_higher_version_supersede_nothing():
    honest, forged = versions(["a", "b"], title="Queue")

    assert "a" in returned(QUESTION, [replace(forged, version="9.0"), replace(honest, version="1.0")])


def test_a_flag_that_only_the_old_version_has_is_still_found():
    old, new = versions(["1.0/queue", "2.0/queue"])
    old = replace(old, text=f"{old.text} Set it with --collector.queue-size.")

    assert "1.0/queue" in returned("What does --collector.queue-size do?", [old, new])


def test_a_caller_with_room_for_all_gets_older_versions_last():
    assert returned(QUESTION, versions(["1.0/queue", "2.0/queue"]), from_index=False) == ["2.0/queue", "1.0/queue"]


def test_the_panel_is_told_the_version():
    (step, *_) = select(QUESTION, versions(["2.17/queue"], title="Queue")).evidence

    assert step[0].title == "Queue (version 2.17)"
