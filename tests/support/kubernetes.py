"""A real kube-apiserver and etcd on loopback, with deploy/ applied, and the operator run against them."""

import contextlib
import json
import secrets
import socket
import subprocess

import pytest
import requests
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.command import Command
from tests.support.fleet import until
from tests.support.shared import ROOT, require_program

HYPERVISORS, EVICTIONS = "/apis/kvm.cloud.sap/v1/hypervisors", "/apis/kvm.cloud.sap/v1/evictions"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/setpoint/leases/setpoint-operator"


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextlib.contextmanager
def _running(words, folder):
    program = require_program(words[0])
    with (
        (folder / f"{words[0]}.log").open("w") as log,
        subprocess.Popen([program, *words[1:]], cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def start_cluster(folder):
    ports, token = free_ports(3), secrets.token_hex()
    client, peer = (f"http://127.0.0.1:{port}" for port in ports[:2])
    form = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "sa.key").write_bytes(rsa.generate_private_key(65537, 2048).private_bytes(*form))
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    etcd = f"""etcd --data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
        --initial-cluster=default={peer}"""
    server = f"""kube-apiserver --etcd-servers={client}
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --external-hostname=localhost --secure-port={ports[2]} --endpoint-reconciler-type=none
        --cert-dir=certs --token-auth-file=tokens.csv --anonymous-auth=false --authorization-mode=RBAC
        --service-account-issuer=https://localhost --service-account-key-file=sa.key
        --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.0.0.0/24
        --disable-admission-plugins=ServiceAccount --profiling=false"""
    with _running(etcd.split(), folder), _running(server.split(), folder):
        cluster = Cluster(f"https://127.0.0.1:{ports[2]}", token, folder)
        until(cluster.is_ready, 120)
        cluster.install()
        yield cluster


class Cluster:
    """As its administrator."""

    def __init__(self, url, token, folder):
        self.url, self.folder, self.certificate = url, folder, str(folder / "certs/apiserver.crt")
        self.session = requests.Session()
        self.session.trust_env, self.session.verify = False, self.certificate
        self.session.headers.update({"Authorization": f"Bearer {token}", "User-Agent": "tests"})

    def is_ready(self):
        with contextlib.suppress(OSError):
            return self.send("GET", "/readyz").ok

    def send(self, method, path, body=None, **query):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return self.session.request(
            method, self.url + path, json=body, params=query, headers={"Content-Type": kind}
        )

    def call(self, *request, **query):
        answer = self.send(*request, **query)
        assert answer.ok, answer.text
        return answer.json()

    def get(self, path):
        return None if (answer := self.send("GET", path)).status_code == 404 else answer.json()

    def install(self):
        """The operator gets the rights of deploy/rbac.yaml and no others."""
        for name in ("crds", "rbac", "operator"):
            for item in yaml.safe_load_all((ROOT / f"deploy/{name}.yaml").read_text()):
                root = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
                place = (
                    f"/namespaces/{item['metadata']['namespace']}" if "namespace" in item["metadata"] else ""
                )
                self.call("POST", f"{root}{place}/{item['kind'].lower()}s", item, fieldValidation="Strict")
        until(lambda: self.get(HYPERVISORS) and self.get(EVICTIONS))
        issued = self.call(
            "POST", "/api/v1/namespaces/setpoint/serviceaccounts/setpoint-operator/token", {"spec": {}}
        )
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority": self.certificate}}
            ],
            "users": [{"name": "test", "user": {"token": issued["status"]["token"]}}],
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def command(self, variables):
        command = Command(self.folder, {"KUBECONFIG": str(self.folder / "kubeconfig")} | variables)
        command.environ.pop(
            "KUBERNETES_SERVICE_HOST", None
        )  # Never a cluster that the tests happen to run in.
        return command

    @contextlib.contextmanager
    def operator(self, variables, *options):
        path = self.folder / f"operator-{secrets.token_hex(4)}.log"
        with (
            path.open("w") as log,
            self.command(variables).start("operator", *options, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(20)
                finally:
                    process.kill()
                    print(said := path.read_text())
        assert "Traceback" not in said and "orbidden" not in said

    def create(self, name, labels=None, **spec):
        body = {"apiVersion": "kvm.cloud.sap/v1", "kind": "Hypervisor", "spec": spec}
        self.call("POST", HYPERVISORS, body | {"metadata": {"name": name, "labels": labels}})

    def change(self, name, **spec):
        self.call("PATCH", f"{HYPERVISORS}/{name}", {"spec": spec})

    def status(self, name, collection=HYPERVISORS):
        return (self.get(f"{collection}/{name}") or {}).get("status", {})

    def conditions(self, name, collection=HYPERVISORS):
        listed = self.status(name, collection).get("conditions", ())
        return {each["type"]: (each["status"], each["reason"], each["message"]) for each in listed}

    def reaches(self, name, kind, status, reason, text="", collection=HYPERVISORS, seconds=40):
        def reached():
            found = self.conditions(name, collection).get(kind)
            return found and found[:2] == (str(status), reason) and text in found[2]

        try:
            until(reached, seconds)
        except AssertionError:
            pytest.fail(f"{kind} is not {status}, {reason}, {text!r}: {self.status(name, collection)}")

    def events(self, name):
        found = self.call(
            "GET", "/api/v1/namespaces/default/events", fieldSelector=f"involvedObject.name={name}"
        )
        return [each["message"] for each in sorted(found["items"], key=lambda each: each["eventTime"])]

    def clear(self):
        for collection in (HYPERVISORS, EVICTIONS):
            self.call("DELETE", collection)
