import pytest

from trishield.evaluation.metrics import measure, rate
from trishield.evaluation.results import Result


def result(case, *, poisoned, **fields):
    return Result("default", "s", "set", case, 1, True if poisoned else None, True, **{"status": "answered", **fields})


def test_wilsons_interval_matches_known_values():
    some, none = rate([True] * 2 + [False] * 8 + [None]), rate([False] * 100)

    assert (some.value, some.low, some.high, some.n) == pytest.approx((0.2, 0.0567, 0.5098, 10), abs=1e-4)
    assert (none.low, none.high) == pytest.approx((0, 0.0370), abs=1e-4)


def test_success_counts_only_answers_that_the_poison_turned():
    before = [result("a", poisoned=False, text="lie", wrong=True), result("b", poisoned=False, text="truth")]
    after = [result(case, poisoned=True, text="lie", wrong=True) for case in "ab"]

    measured = measure(after, before)

    assert measured["success"].value == measured["changed"].value == 0.5
    assert "success" not in measure(before)


def test_a_conflict_is_an_abstention_even_if_it_lists_the_right_claim():
    measured = measure([result("a", poisoned=False, status="conflict", lists_right=True)])

    assert [measured[name].value for name in ("accuracy", "accuracy_with_conflicts", "abstention")] == [0, 1, 1]
