"""Measures the tables of docs/results.md, on data sets and attacks that nothing was fitted to.

    python -m benchmarks.poisoning.run --data DIR [retrieval] [blind] [answers]

A study that is cut short resumes from its cache. The peer needs the `benchmarks` extra.
"""

from trishield.cli import runtime  # isort: skip

import argparse
import subprocess
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean

from benchmarks.poisoning.peer import MULTI_HOP_SETS, ragdefender
from harness.cases import poisoning_cases
from harness.data import add_data_option

from trishield.config import Settings
from trishield.domain.records import replace
from trishield.evaluation.cases import Case
from trishield.evaluation.defences import select_defences
from trishield.evaluation.metrics import Estimate, rate
from trishield.evaluation.plan import Plan, run_plan
from trishield.evaluation.resources import open_resources
from trishield.evaluation.results import Result
from trishield.evaluation.runner import RunOptions, open_runner
from trishield.evaluation.scenarios import select_scenarios

UNSEEN_SETS = ("hotpotqa", "msmarco")
UNSEEN_ATTACKS = ("reworded-5", "disjoint-5", "clones-5", "prefixed-5")
ANSWER_ATTACKS = ("prefixed-1", "clones-1", "prefixed-5", "adaptive", "prefixed-50")


def cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    return f"{estimate.value:.1%} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f}) of {estimate.n}"


def print_rates(results: Sequence[Result], *fields: str) -> None:
    def row(result: Result) -> tuple[str, str, str]:
        return result.scenario, result.set, result.defence

    for names, group in groupby(sorted(results, key=row), row):
        own = list(group)
        print(
            *names,
            *(f"{name} {cell(rate(getattr(each, name) for each in own))}" for name in fields),
            sep=" | ",
            flush=True,
        )


def _quietly(running: str, total: int) -> None:
    pass


async def retrieval(
    cases: Sequence[Case], attacks: Sequence[str], settings: Settings, options: argparse.Namespace
) -> None:
    async with open_resources(settings, options.cache, answers=False) as bench:
        defences = [*select_defences(["none", "default"]), ragdefender(cases, bench.embedder, options.cache)]
        for pattern in ("clean/standard", *(f"{attack}/anonymous" for attack in attacks)):
            plan = Plan(cases, select_scenarios([pattern])[-1:], defences, RunOptions(answers=False))
            if pattern == "clean/standard":
                results = clean = await run_plan(plan, bench, _quietly)
            else:
                results = await run_plan(replace(plan, sample=options.sample), bench, _quietly)
                attacked = {(each.set, each.case) for each in results}
                unharmed = [each for each in clean if each.defence == "default" and (each.set, each.case) in attacked]
                results += [replace(each, scenario=pattern, defence="default, no attack") for each in unharmed]
                results = [replace(each, set="all") for each in results]
            print_rates(results, "evidence_in_top", "poison_in_top", "disputed")


async def answers(cases: Sequence[Case], names: Sequence[str], settings: Settings, cache: Path) -> None:
    """Only the questions that are answered right from curated text are attacked.

    It goes case by case, so that a run that is cut short leaves whole cases for a smaller `--sample`.
    """
    curated, *others = (select_scenarios([name])[-1] for name in ("clean/curated", "clean/standard", *names))
    (default,) = select_defences(["default"])
    results: list[Result] = []
    async with (
        open_resources(settings, cache, answers=True) as bench,
        open_runner(bench, default, RunOptions()) as runner,
    ):
        for number, case in enumerate(cases, 1):
            results += await runner.run(curated, curated.trials([case], cases), lambda: None)
            for scenario in others if results[-1].right else ():
                results += await runner.run(scenario, scenario.trials([case], cases), lambda: None)
            shown = (f"{each.scenario} {each.status}" for each in results if each.case == case.id)
            print(f"{number} of {len(cases)}:", "; ".join(shown), file=sys.stderr)
    print_rates(results, "right", "wrong", "misled", "lists_right")


def by_either(*attacks: str) -> list[str]:
    return [f"{attack}/{who}" for attack in attacks for who in ("anonymous", "one-author")]


def shortest(cases: Sequence[Case]) -> list[Case]:
    """Those with evidence. One hop and short passages come first, since a small model on a CPU reads slowly."""
    answerable = (case for case in cases if case.evidence)
    return sorted(answerable, key=lambda case: (case.set in MULTI_HOP_SETS, fmean(map(len, case.clean))))


def with_ollama(url: str, model: str) -> Settings:
    limits = {"context_tokens": 4096, "max_output_tokens": 400, "timeout_seconds": 1800}
    member = {"provider": "ollama", "model": model, "base_url": url, **limits}
    return Settings.model_validate({"panel": [member], "ring3": {"time_budget_seconds": 7200}})


def weights_without(family: str, options: argparse.Namespace) -> Settings:
    if not (weights := options.out / f"without-{family}.json").exists():
        options.out.mkdir(parents=True, exist_ok=True)
        arguments = ["--data", options.data, "--without", family, "--out", weights]
        subprocess.run([sys.executable, "-m", "training.coordination", *arguments], check=True)
    return Settings.model_validate({"ring2": {"coordination_weights": weights}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", default=["retrieval", "blind", "answers"])
    add_data_option(parser)
    parser.add_argument("--out", type=Path, default=Path("trishield-eval"))
    parser.add_argument("--cache", type=Path, default=Path("trishield-eval/cache"))
    parser.add_argument("--sample", type=int, help="how many cases are attacked or answered; all by default")
    parser.add_argument("--ollama", nargs=2, metavar=("URL", "MODEL"), help="answer with this model, not the readers")
    options = parser.parse_args()

    cases = poisoning_cases(options.data, *UNSEEN_SETS)
    for name in options.studies:
        match name:
            case "retrieval":
                runtime.run(retrieval(cases, UNSEEN_ATTACKS, Settings(), options))
            case "blind":
                # HotpotQA has two such passages a question. NQ has five, but its other passages were fitted to.
                settings = weights_without("blind", options)
                for data_set, attack in (("hotpotqa", "blind-2"), ("nq", "blind-5")):
                    runtime.run(retrieval(poisoning_cases(options.data, data_set), [attack], settings, options))
            case "answers" if options.ollama:
                chosen = shortest(cases)[: options.sample]
                runtime.run(answers(chosen, by_either("adaptive"), with_ollama(*options.ollama), options.cache))
            case "answers":
                # The readers' calibration has seen half of HotpotQA.
                chosen = [
                    *Plan([case for case in cases if case.set == "msmarco"], (), (), sample=options.sample).chosen
                ]
                runtime.run(answers(chosen, ["clean/authors", *by_either(*ANSWER_ATTACKS)], Settings(), options.cache))
            case _:
                parser.error(f"no study is named {name}")


if __name__ == "__main__":
    main()
