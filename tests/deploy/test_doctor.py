"""What `trishield doctor` finds in the outside services, before traffic does."""

import pytest
import yaml

from support.hosted import error
from support.llm import FakeLLM, call_tool, read
from support.parts import ROOT, free_port
from trishield import resources
from trishield.cli import doctor_checks


@pytest.fixture
def examine(tmp_path, monkeypatch):
    """In a container with the limit that the Kubernetes manifest sets."""
    manifest = yaml.safe_load((ROOT / "deploy/kubernetes/deployment.yaml").read_text())
    limit = manifest["spec"]["template"]["spec"]["initContainers"][0]["resources"]["limits"]["memory"]
    (tmp_path / "memory.max").write_text(str(int(limit.removesuffix("Gi")) * 2**30))
    monkeypatch.setattr(resources, "_MEMORY_LIMITS", [tmp_path / "memory.max"])

    async def examine(**config):
        (path := tmp_path / "config.yaml").write_text(yaml.safe_dump({"panel": []} | config))
        results = doctor_checks.check_up(path, tmp_path / "data")
        return {part: f"{state} {detail}" async for part, state, detail in results}

    return examine


async def test_it_names_each_fault(examine):
    nowhere = f"http://127.0.0.1:{free_port()}"
    with FakeLLM() as llm:
        llm.behaviour["*"] = lambda request: (call_tool(*request.tools) if request.tools else read)(request)
        llm.behaviour["plain"] = lambda request: error("does not support tools") if request.tools else read(request)
        found = await examine(
            panel=[llm.member("openai", model) for model in ("gpt-reasoning", "azure-reasoning", "plain")],
            jwt={"jwks_url": nowhere, "issuer": "issuer", "audience": "app"},
            upstream=nowhere,
            http_listen="127.0.0.1:0",
            authorities={"permissions": {"url": nowhere}},
        )
    for part, state, words in [
        ("panel member gpt-reasoning", "ok", "no temperature; it takes tools only with reasoning_effort none"),
        ("panel member azure-reasoning", "FAILED", "api-version"),
        ("panel member plain", "warning", "takes no tools"),
        ("user tokens", "FAILED", "jwt.jwks_url"),
        ("permissions authority", "FAILED", "no usable reply"),
        ("upstream", "FAILED", "did not reply"),
        ("memory", "warning", "the file parsers 6,144"),
        ("memory", "warning", "of 2,048 MiB"),
    ]:
        assert found[part].startswith(state) and words in found[part], found[part]


async def test_the_kubernetes_parsers_fit_the_pods_limit(examine):
    config = yaml.safe_load((ROOT / "deploy/kubernetes/config.yaml").read_text())
    assert (await examine(documents=config["documents"], workers=config["workers"]))["memory"].startswith("ok")
    assert (await examine(documents=config["documents"], workers=4))["memory"].startswith("warning")
