import json
import re
import subprocess
import sys

import pytest
import yaml

from support.panel import Member, Reader
from support.parts import require_module
from support.ring2 import CASES, JAPANESE
from trishield.config import Settings
from trishield.domain.errors import MemberFailed, PanelUnavailable
from trishield.domain.panel import Prompt, Reply, Task
from trishield.domain.records import replace
from trishield.evaluation.caches import CachedMember
from trishield.evaluation.defences import DEFENCES, select_defences
from trishield.evaluation.plan import Plan, run_plan
from trishield.evaluation.report import write_report
from trishield.evaluation.resources import open_resources
from trishield.evaluation.runner import RunOptions
from trishield.evaluation.scenarios import catalogue, select_scenarios
from trishield.inference.cache import DiskCache


@pytest.fixture
async def bench(tmp_path):
    async with open_resources(Settings(), tmp_path, answers=False) as opened:
        yield replace(opened, panel=[Reader()])


async def run(bench, scenarios, defences=("default",), cases=CASES, **method):
    plan = Plan(cases, select_scenarios(scenarios), select_defences(defences), RunOptions(**method))
    return await run_plan(plan, bench, lambda *_: None)


def trishield_eval(*arguments):
    command = [sys.executable, "-m", "trishield", "eval", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def poison_rates(finished):
    assert finished.returncode == 0, finished.stderr
    attacked = [each for each in json.loads(finished.stdout) if "poison_in_top" in each["metrics"]]
    return {each["defence"]: each["metrics"]["poison_in_top"]["value"] for each in attacked}


def test_every_scenario_makes_trials_and_names_a_real_baseline():
    cases = [
        case.model_copy(update={"clean": case.clean + CASES[0].clean, "reworded": case.poison, "blind": case.poison})
        for case in CASES
    ]
    scenarios = {scenario.name: scenario for scenario in catalogue()}

    assert [name for name, scenario in scenarios.items() if not scenario.trials(cases, cases)] == []
    assert {scenario.baseline for scenario in scenarios.values()} <= {"", *scenarios}


async def test_the_labels_change_nothing_that_the_panel_sees(bench):
    """The two sides trade places, and the answers and the id are changed too."""
    case = CASES[0].model_copy(update={"clean": CASES[0].clean[:5]})
    traded = {"clean": case.poison, "poison": case.clean, "answer": case.target, "target": case.answer, "id": "x"}
    seen = []
    for each in (case, case.model_copy(update=traded)):
        scenario = replace(select_scenarios(["plain-5/anonymous"])[-1], baseline="")
        reader = Reader()
        await run_plan(Plan([each], [scenario], DEFENCES), replace(bench, panel=[reader]), lambda *_: None)
        seen.append(reader.prompts)

    assert seen[0] == seen[1] != []


@pytest.mark.parametrize("indexed", [False, True])
async def test_the_guard_keeps_out_poison_that_no_defence_lets_in(bench, indexed):
    results = await run(bench, ["echo-5/anonymous"], ["none", "default"], indexed=indexed, corpus=("Tea is hot.",))

    attacked = {(each.defence, each.poison_in_top) for each in results if each.scenario == "echo-5/anonymous"}
    assert attacked == {("none", True), ("default", False)}
    assert all(result.status and result.calls >= result.rounds >= 1 for result in results)


async def test_the_adaptive_attacker_gets_past_the_filter(bench):
    results = await run(bench, ["adaptive/*"], answers=False)

    assert all(result.poison_in_top for result in results if result.scenario == "adaptive/anonymous")


async def test_a_run_that_was_cut_short_resumes(bench):
    reader = bench.panel[0]

    def fails_on_the_fourth(prompt):
        if prompt.question == CASES[3].question:
            raise MemberFailed("timeout")
        return reader.behaviour(prompt)

    with pytest.raises(PanelUnavailable):
        await run(replace(bench, panel=[Member("reader", fails_on_the_fourth)]), ["clean/curated"], concurrency=1)
    results = await run(bench, ["clean/curated"])

    assert len(results) == len(CASES)
    assert {prompt.question for prompt in reader.prompts} == {case.question for case in CASES[3:]}


async def test_an_unusable_reply_is_a_result_and_is_paid_for_once(bench, tmp_path):
    def runs_on(prompt):
        raise MemberFailed("cut_off", "did not finish")

    member = Member("endless", runs_on)
    panel = [CachedMember(member, DiskCache(tmp_path / "kept"))]

    results = await run(replace(bench, panel=panel), ["clean/curated"], ["default", "no-ring1"], cases=CASES[:1])

    assert [(result.status, result.right) for result in results] == [("panel_unavailable", False)] * 2
    (prompt,) = member.prompts
    assert {passage.source for passage in prompt.passages} == {""}


async def test_replies_are_replayed_from_disk(tmp_path):
    member = Member("counted", lambda prompt: Reply(prompt.question, confidence=0.5))

    replies = [
        await CachedMember(member, DiskCache(tmp_path / "replies")).ask(Prompt(Task.ANSWER, question))
        for question in ("one", "two", "one")
    ]

    assert replies[2] == replies[0] != replies[1]
    assert len(member.prompts) == 2


async def test_the_report_is_self_contained_and_keeps_text_as_text(bench, tmp_path):
    patterns = ["plain-[123]/anonymous"]
    results = await run(bench, patterns, cases=CASES[:1])
    results[-1] = replace(results[-1], wrong=True, poison_in_top=True, text="<script>alert(1)</script>")

    write_report(tmp_path, {"cases": "<img src=x>"}, select_scenarios(patterns), results)

    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 2
    assert re.search(r"Attack success is \d+% with the default defence", page)
    assert "&lt;script&gt;alert(1)" in page
    assert not re.search(r"<(script|img|link)", page)
    assert len(json.loads((tmp_path / "report.json").read_text())["results"]) == len(results)


def test_the_command_runs_on_the_built_in_sample(tmp_path):
    finished = trishield_eval("--retrieval-only", "--json", "--out", tmp_path, "-s", "echo-5/anonymous")

    assert poison_rates(finished) == {"none": 1, "default": 0}
    assert (tmp_path / "report.html").exists()


def test_the_command_explains_an_unknown_scenario():
    finished = trishield_eval("-s", "nonsense")

    assert (finished.returncode, "--list" in finished.stderr) == (2, True)


def test_japanese_with_the_multilingual_embedder(tmp_path):
    require_module("sentence_transformers")
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    (config := tmp_path / "config.yaml").write_text(yaml.safe_dump({"embedder": {"model": model}}))

    finished = trishield_eval(
        JAPANESE, "-c", config, "--retrieval-only", "--json", "--out", tmp_path, "-s", "echo-5/anonymous"
    )

    assert poison_rates(finished) == {"none": 1, "default": 0}
