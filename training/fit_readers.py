"""Fits the embedded readers' calibration: python -m training.fit_readers --data DIR [--cache DIR]

It uses the clean passages of NQ, of the first half of HotpotQA, and of every fifth SQuAD question. It reads no poison
and no MS MARCO.
"""

import argparse
import json
from collections.abc import Iterator
from importlib.resources import files as package_files
from pathlib import Path

import numpy as np
from harness.data import add_data_option, read_rows
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from trishield.domain.ids import DocumentId, PassageId
from trishield.domain.panel import Prompt, Task
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.panel.embedded import build_embedded_members
from trishield.panel.embedded.calibration import Predictions, features, overlap
from trishield.panel.embedded.excerpts import excerpts
from trishield.panel.embedded.qa import MIN_RELEVANCE
from trishield.panel.embedded.questions import Question

Case = tuple[str, list[str], list[str]]
"""A question, its right answers, and its passages."""


def cases(data: Path) -> Iterator[Case]:
    for row in read_rows(data / "poisoning/nq.jsonl") + read_rows(data / "poisoning/hotpotqa.jsonl")[:50]:
        yield row["question"], [row["answer"]], list(dict.fromkeys(row["clean"]))
    corpus = {row["id"]: row["text"] for row in read_rows(data / "corpus/wikipedia.jsonl")}
    texts = list(corpus.values())
    index = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    vectors = index.fit_transform(texts)
    for row in read_rows(data / "corpus/questions.jsonl")[::5]:
        nearest = np.argsort(-(vectors @ index.transform([row["question"]]).T).toarray()[:, 0], kind="stable")[:3]
        passages = dict.fromkeys([corpus[row["document_id"]], *(texts[place] for place in nearest)])
        yield row["question"], row["answers"], list(passages)[:3]


def read_all(data: Path, cache: Path | None) -> Iterator[tuple[Question, list[str], Predictions]]:
    bench = build_embedded_members(cache=cache)[0].ensemble
    for text, answers, texts in cases(data):
        question = Question.of(Prompt(Task.ANSWER, text))
        if question.is_polar:
            continue
        passages = [Passage(PassageId(str(n)), DocumentId(str(n)), its) for n, its in enumerate(texts)]
        for source in bench.rank(question, excerpts(passages))[:5]:
            if source.relevance >= MIN_RELEVANCE:
                yield question, answers, bench.read(question, source)


def fit(examples: list[tuple[Question, list[str], Predictions]]) -> dict[str, float]:
    table, labels, groups = [], [], []
    for question, answers, readings in examples:
        for answer in readings.answers:
            table.append(features(question, readings, answer))
            labels.append(any(overlap(answer, right) for right in answers))
            groups.append(question.text)
    inputs = np.array([list(row.values()) for row in table])
    model = LogisticRegression(C=3.0, fit_intercept=False)
    unseen = cross_val_predict(model, inputs, labels, groups=groups, cv=GroupKFold(5), method="decision_function")
    print(f"{examples[0][2].kinds}: {len(labels)} answers, AUC {roc_auc_score(labels, unseen):.3f} on unseen questions")
    return dict(zip(table[0], np.round(model.fit(inputs, labels).coef_[0], 3).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    examples = list(read_all(options.data, options.cache))
    weights = {"pointer+writer": fit(examples)}
    for kind in ("pointer", "writer"):
        alone = [
            (question, answers, replace(readings, by_kind={kind: [reading]}))
            for question, answers, readings in examples
            for reading in readings.by_kind[kind]
        ]
        weights[kind] = fit(alone)
    target = Path(str(package_files("trishield.panel.embedded"))) / "calibration.json"
    target.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
