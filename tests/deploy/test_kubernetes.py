import json
import os
import ssl
import subprocess
from contextlib import ExitStack

import httpx
import pytest
import yaml

from support.parts import ROOT, free_port, require_program
from support.postgres import running_postgres
from support.server import running_server
from trishield.client import TriShieldError
from trishield.client.messages import DeleteRequest, Document, GetDecisionRequest, RetrieveRequest

FOLDER = ROOT / "deploy/kubernetes"
TOKEN = "the-token-of-the-test"


@pytest.fixture
def kubectl(tmp_path, run, start):
    """The command that reaches a new API server. It has no nodes, so nothing that it accepts is run."""
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    start(
        require_program("etcd"),
        *("--data-dir=etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
        *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"),
        cwd=tmp_path,
    )
    run(require_program("openssl"), "genrsa", "-out", tmp_path / "accounts.key", "2048")
    (tmp_path / "tokens.csv").write_text(f"{TOKEN},test,1,system:masters\n")
    flags = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": tmp_path,
        "token-auth-file": "tokens.csv",
        "service-account-issuer": "test",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    server, authority = f"https://127.0.0.1:{port}", tmp_path / "apiserver.crt"

    def get(url):
        trust = ssl.create_default_context(cafile=authority)
        return httpx.get(url, verify=trust, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)

    arguments = [f"--{name}={value}" for name, value in flags.items()]
    start(require_program("kube-apiserver"), *arguments, cwd=tmp_path, ready=f"{server}/readyz", get=get)
    return [
        require_program("kubectl"),
        *(f"--kubeconfig={os.devnull}", f"--cache-dir={tmp_path}/cache", "--namespace=shop"),
        *(f"--server={server}", f"--token={TOKEN}", f"--certificate-authority={authority}"),
    ]


def test_an_api_server_accepts_it_under_the_restricted_pod_standard(kubectl, run):
    run(*kubectl, "create", "namespace", "shop")
    run(*kubectl, "label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
    run(*kubectl, "create", "serviceaccount", "default")
    run(*kubectl, "apply", "--validate=strict", "--warnings-as-errors", "--kustomize", FOLDER)

    # A Deployment is not held to the standard, and its pods are; with no controller here, the test makes one.
    spec = json.loads(run(*kubectl, "get", "deployment/app", "--output=json"))["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec}
    run(*kubectl, "create", "--filename=-", input=json.dumps(pod))
    run(*kubectl, "get", "configmap", spec["volumes"][0]["configMap"]["name"])

    assert spec["initContainers"][0].pop("restartPolicy") == "Always"
    refusal = subprocess.run(
        [*kubectl, "create", "--filename=-"], input=json.dumps(pod), capture_output=True, text=True
    )
    assert "may not be set for init containers" in refusal.stderr


def test_two_replicas_share_their_documents_and_their_admin():
    pod = yaml.safe_load((FOLDER / "deployment.yaml").read_text())["spec"]["template"]["spec"]
    sidecar, config = pod["initContainers"][0], yaml.safe_load((FOLDER / "config.yaml").read_text())
    probes = [sidecar[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    ports = {port["name"]: port["containerPort"] for port in sidecar["ports"]}
    assert {f"0.0.0.0:{ports[probe['port']]}" for probe in probes} == {config["health_listen"]}
    config |= {"listen": "127.0.0.1:0", "health_listen": "127.0.0.1:0"}
    config["panel"][0]["base_url"] = f"http://127.0.0.1:{free_port()}/v1"

    with ExitStack() as stack:
        secret = {name: f"the-secret-named-{name}" for name in ("app-key", "admin-key", "gateway-key")}
        secret["store"] = stack.enter_context(running_postgres()).new_database()

        def secrets_of(container):
            given = [each for each in container["env"] if "valueFrom" in each]
            return {each["name"]: secret[each["valueFrom"]["secretKeyRef"]["key"]] for each in given}

        replicas = [stack.enter_context(running_server(config, env=secrets_of(sidecar))) for _ in range(2)]
        for probe in probes:
            assert httpx.get(f"http://{replicas[0].health}{probe['path']}", trust_env=False).status_code == 200
        one, other = (each.client(key=secrets_of(pod["containers"][0])["TRISHIELD_KEY"]) for each in replicas)
        question = RetrieveRequest(query="When do you open?")

        indexed = one.index([Document(id="hours", source="handbook", text="We open at nine.", readers=["*"])])
        assert [passage.document_id for passage in other.retrieve(question).passages] == ["hours"]
        other.delete(DeleteRequest(document_ids=["hours"]))
        assert not one.retrieve(question).passages

        decision = GetDecisionRequest(decision_id=indexed.decision_id)
        for replica in replicas:
            assert replica.client(key=secret["admin-key"]).admin.get_decision(decision).decision.caller == "app"
            assert not (replica.data / "admin.key").exists()
        with pytest.raises(TriShieldError, match="FORBIDDEN"):
            one.admin.get_decision(decision)
