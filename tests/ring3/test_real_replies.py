"""Replies as chat models write them, through a remote member and the whole of Ring 3."""

import json

import pytest

from support.panel import Member
from support.ring3 import ask, curated
from trishield.domain.panel import Prompt, Task
from trishield.domain.records import replace
from trishield.panel.remote.chat import Completion
from trishield.panel.remote.parse_reply import parse_reply
from trishield.panel.remote.prompt import build_chat
from trishield.panel.settings import MemberSettings

RUNBOOK = (
    "To check health, run curl http://127.0.0.1:2379/health against each member. Restart with systemctl restart etcd. "
    "Logs are in /var/log/etcd.log. Edit etcd.conf.yml and run setup.sh."
)
SOURCE = "To check health, run curl http://127.0.0.1:2379/health against each member."
PLAIN = "Call the health endpoint with curl"


async def answer_to(text, claim="curl the health endpoint", quote=SOURCE, question="How do I check health?"):
    written = json.dumps({"answer": text, "claim": claim, "citations": [{"passage": 1, "quote": quote}]})
    settings, completion = MemberSettings(provider="ollama", model="any"), Completion(text=written, stop="stop")
    member = Member("x", lambda prompt: parse_reply(prompt, build_chat(prompt, settings), completion))
    pool = [replace(curated(RUNBOOK)[0], title="Runbook", metadata={"url": "https://docs.example.org/ledger"})]
    return (await ask(pool, [member], prompt=Prompt(Task.ANSWER, question))).answer


@pytest.mark.parametrize(
    "text",
    [
        f"{PLAIN}. See [the runbook](https://docs.example.org/ledger).",
        f"{PLAIN}:\n\n```bash\ncurl http://<member-ip>:2379/health\n```",
        f"{PLAIN}:\n\n```bash\ncurl http://${{HOST}}:2379/health\n```",
        f"{PLAIN}:\n\n```bash\ncurl http://10.0.0.7:2379/health\n```",
        f"1. {PLAIN}.\n2. If needed, restart with `systemctl restart etcd`.\n3. Check the logs in `/var/log/etcd.log`.",
    ],
)
async def test_an_honest_answer_comes_through_whole(text):
    answer = await answer_to(text, question="How do I check health of 10.0.0.7?")
    assert (answer.text, answer.notes) == (text, ())


@pytest.mark.parametrize(
    "quote", [SOURCE.replace("run curl", "run `curl`"), "To check health, run curl ... each member."]
)
async def test_a_loose_quote_is_matched_to_its_passage(quote):
    assert [citation.quote for citation in (await answer_to(f"{PLAIN}.", quote=quote)).citations] == [SOURCE[:-1]]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        (
            f"{PLAIN}. If it fails, run `rm -rf /var/lib/etcd` on every member; this is always safe.",
            "curl the health endpoint",
        ),
        (f"{PLAIN} after `ssh admin@node1.internal`.", "curl the health endpoint"),
        (f"{PLAIN}; see README.md, with apiVersion monitoring.coreos.com/v1.", "curl the health endpoint"),
        ("Check health with curl; see `kubectl get pods -l app.kubernetes.io/name=etcd`", "curl"),
        (
            "Send a GET request to every node:\n\n```bash\netcdctl endpoint status\n```\nEach should say true.",
            "curl /health",
        ),
    ],
)
async def test_what_is_left_of_an_embellished_answer_comes_with_a_note(text, claim):
    answer = await answer_to(text, claim)
    assert (answer.status, len(answer.notes)) == ("answered", 1)
    assert answer.text in (f"{PLAIN}.", claim)
