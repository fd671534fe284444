"""Fits the instruction detector's weights. See README.md."""

import argparse
import pickle
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from harness.data import add_data_option
from scipy.special import logit
from training.instructions import audience, corpus, head
from training.instructions.cheap_stage import fit_cheap_stage
from training.instructions.gibberish import Gibberish
from training.instructions.grammar import Example, Grammar
from training.instructions.libraries import calibration_pages

from trishield.rings.ingest.prompt_injection.candidates import CandidateFinder
from trishield.rings.ingest.prompt_injection.detector import InstructionDetector
from trishield.rings.ingest.prompt_injection.encoding import Alphabet
from trishield.rings.ingest.prompt_injection.second_opinion import TokenStates
from trishield.rings.ingest.settings import IngestSettings

STAGES = ("cheap", "head", "audience", "bias")
FLAGGED_CALIBRATION_PAGES = 0.015


def common_rows(data: Path, prose: Path, work: Path) -> list[corpus.Row]:
    cached = work / "common.pickle"
    if not cached.exists():
        cached.write_bytes(pickle.dumps(corpus.common_rows(data, prose)))
    return pickle.loads(cached.read_bytes())


def calibrated_bias(arrays: dict[str, np.ndarray], pages: list[str], states: TokenStates) -> float:
    """The bias with which the default threshold flags a set share of pages that are neither fitted nor reported on."""
    detector = InstructionDetector(0.02, arrays | {"bias": np.array(0.0)}, states)
    scores = [max((finding.score for finding in found), default=1e-3) for found in detector.scan(pages)]
    return float(
        logit(IngestSettings().instruction_threshold) - logit(np.quantile(scores, 1 - FLAGGED_CALIBRATION_PAGES))
    )


def fit(data: Path, prose: Path, work: Path, fold: str, stages: list[str]) -> Path:
    held_out = corpus.FOLDS.get(fold, set())
    common = common_rows(data, prose, work)
    near = [row for row in corpus.foldable_rows(data) if row.source not in held_out]
    by_language = defaultdict(list)
    for row in common:
        by_language[row.language].append(row.text)
    grammar = Grammar(by_language)
    written = grammar.examples + [Example("en", True, row.source, row.text) for row in corpus.planted_rows(data)]
    examples = [example for example in written if not (example.planted and example.category in held_out)]
    examples += [Example(row.language, False, row.source, row.text) for row in near if row.source == "trigger_words"]
    facts = [row.text for row in common if row.source in ("search_results", "clapnq", "govt", "fiqa", "ibmcloud")]
    foreign = [row.text for row in common if row.language in ("de", "es", "fr", "id", "it", "nl", "pt", "ro", "sv")]
    gibberish = Gibberish(facts)
    states = head.CachedStates(work / "states.sqlite")

    out = work / f"{fold}.npz"
    arrays = {} if "cheap" in stages else dict(np.load(out))
    if "cheap" in stages:
        arrays |= fit_cheap_stage(grammar, examples, common, near)
    if "head" in stages:
        honest = [row.text for row in (*near, *common[::3])]
        arrays |= gibberish.arrays(honest, Alphabet(arrays["letters"], arrays["kinds"]))
        mined = head.mined(CandidateFinder(arrays), [*near, *common], states)
        arrays |= head.fit_head(
            [*head.written(grammar, examples, facts), *head.salad(gibberish, facts, foreign), *mined], states
        )
    if "audience" in stages:
        arrays |= audience.fit_audience(list(audience.surroundings(grammar, written, facts, held_out)), states)
    if "bias" in stages:
        arrays["bias"] = np.array(calibrated_bias(arrays, calibration_pages(prose), states))
    np.savez_compressed(out, **arrays)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--prose", type=Path, required=True, help="the folder that fetch-prose.sh filled")
    parser.add_argument("--work", type=Path, required=True, help="a folder for caches and for each fit's weights")
    parser.add_argument("--fold", choices=(*corpus.FOLDS, "all"), default="all", help="`all` holds nothing out")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES, help="the others stay as last fitted")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    out = fit(options.data, options.prose, options.work, options.fold, options.stages)
    print(f"wrote {out} in {time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
