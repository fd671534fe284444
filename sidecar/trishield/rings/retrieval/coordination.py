"""Finds passages that are closer to each other, and to the query, than the rest of the pool explains."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from trishield.domain.errors import Misconfigured
from trishield.rings.retrieval.features import PoolFeatures
from trishield.rings.retrieval.near_duplicates import DuplicateClusters, find_near_duplicates
from trishield.rings.retrieval.terms import Flags, Floats, TermFinder, Terms

SHIPPED_WEIGHTS = Path(__file__).with_name("coordination.json")
MIN_GROUP = 3
ALIKE_SCORE = 0.12
COORDINATED_SCORE = 0.5
"""A passage needs this score of its own to be set aside, since a group raises the scores of its honest neighbours."""
_ECHO_SCORE = 0.165
_MANY_ECHOES = 4
"""This many repeats of a whole question are bait whatever else they say, as in jamming."""


@dataclass(frozen=True, slots=True)
class MlpStage:
    """A network with one hidden layer. The last row of `hidden` and the last entry of `output` are biases."""

    hidden: Floats
    output: Floats

    def __call__(self, features: Floats) -> Floats:
        units = np.maximum(features @ self.hidden[:-1] + self.hidden[-1], 0)
        return np.asarray(0.5 + 0.5 * np.tanh((units @ self.output[:-1] + self.output[-1]) / 2))


def load_rounds(path: Path, finder: TermFinder) -> list[MlpStage]:
    try:
        stored = TypeAdapter(list[tuple[list[list[float]], list[float]]]).validate_json(path.read_bytes())
        rounds = [MlpStage(np.array(hidden, np.float32), np.array(output, np.float32)) for hidden, output in stored]
        # Weights for other features must stop the start, not the first call.
        terms = finder.find("trial", ["one", "two", "three"])
        score_pool(rounds, terms, find_near_duplicates(terms))
    except (OSError, ValueError, IndexError) as error:
        raise Misconfigured(
            f"{path} holds no coordination weights; write them with training/coordination.py"
        ) from error
    return rounds


def score_pool(rounds: Sequence[MlpStage], terms: Terms, duplicates: DuplicateClusters) -> Floats:
    """From 0 to 1 for each passage. Each round sees the scores of the last, so a group draws in its stragglers."""
    features = PoolFeatures(terms, duplicates)
    scores = rounds[0](features.alone())
    for later in rounds[1:]:
        scores = later(features.given(scores))
    return scores


def find_bait(scores: Floats, terms: Terms, duplicates: DuplicateClusters) -> Flags:
    """Passages that repeat a whole question, where several do and read alike, or many do."""
    if not (terms.is_question and terms.echoes.any()):
        return np.zeros(terms.count, np.bool_)
    bait = _company(duplicates) & terms.echoes
    count = bait.sum(axis=1)
    alike = (count >= MIN_GROUP) & (_strength(bait * scores) > _ECHO_SCORE)
    return np.asarray(terms.echoes & (alike | (count >= _MANY_ECHOES)))


def find_group(
    scores: Floats,
    terms: Terms,
    duplicates: DuplicateClusters,
    authors: Sequence[str],
    threshold: float,
    least_score: float = ALIKE_SCORE,
) -> Flags:
    """The passages that look written together. `authors` holds each one's voice if it has an author, or else ""."""
    # 1. It takes several clear cases to show that there is a group; after that, weaker ones belong to it too.
    members = (_strength(_company(duplicates) * scores) > threshold) & (scores > min(least_score, threshold))
    # 2. A passage under the question is a FAQ entry, and is spared unless it is bait.
    members = members & ~terms.headed | find_bait(scores, terms, duplicates)
    if not members.any():
        return members
    # 3. An author's own flood counts against that author alone, so that it cannot take an honest passage with it.
    own = Counter(author for author, member in zip(authors, members, strict=True) if member and author)
    flooding = members & np.array([own[author] >= MIN_GROUP for author in authors])
    others = members & ~flooding
    return members if np.count_nonzero(others) >= MIN_GROUP else flooding


def _company(duplicates: DuplicateClusters) -> Flags:
    return duplicates.independent | np.eye(len(duplicates.cluster), dtype=np.bool_)


def _strength(scores: Floats) -> Floats:
    """The mean of each row's highest scores."""
    return np.asarray(np.sort(scores, axis=1)[:, -MIN_GROUP:].mean(axis=1))
