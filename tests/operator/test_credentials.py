"""A kubeconfig whose `exec` token expires, and a cluster behind a proxy."""

import asyncio
import json
import time
from datetime import UTC, datetime

import pytest
from kubernetes_asyncio.config import incluster_config, kube_config

from setpoint.model.problems import InvalidInput
from setpoint.operator.cluster import HYPERVISORS, ClusterError, connect_cluster
from tests.support.fleet import until
from tests.support.kubernetes import LEASE
from tests.support.middlemen import forward_proxy

pytestmark = pytest.mark.kubernetes
VERSION = "client.authentication.k8s.io/v1"


class Plugin:
    """An `exec` plug-in that prints what the test has put in a file, and counts its runs."""

    def __init__(self, cluster, folder):
        self._answer, self._runs, self.path = folder / "answer", folder / "runs", folder / "kubeconfig"
        self.config = json.loads((cluster.folder / "kubeconfig").read_text())
        self.sound = self.config["users"][0]["user"]["token"]
        script = ["-c", f"echo >>{self._runs}; cat {self._answer}"]
        self.config["users"][0]["user"] = {"exec": {"apiVersion": VERSION, "command": "sh", "args": script}}
        self.save()

    def save(self):
        self.path.write_text(json.dumps(self.config))

    def gives(self, token, seconds=None):
        status = {"token": token}
        if seconds is not None:
            status["expirationTimestamp"] = f"{datetime.fromtimestamp(time.time() + seconds, UTC):%FT%TZ}"
        self._answer.write_text(
            json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status})
        )

    def fails(self):
        self._answer.unlink(missing_ok=True)

    @property
    def runs(self):
        return len(self._runs.read_text())


@pytest.fixture
def plugin(cluster, tmp_path, monkeypatch):
    plugin = Plugin(cluster, tmp_path)
    monkeypatch.setattr(kube_config, "KUBE_CONFIG_DEFAULT_LOCATION", str(plugin.path))
    for name in ("KUBERNETES_SERVICE_HOST", "no_proxy", "NO_PROXY", "https_proxy", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return plugin


async def test_a_token_is_renewed_once_at_its_expiry_or_when_it_is_refused(plugin):
    for stale, seconds in ((plugin.sound, -1), ("revoked", None)):
        plugin.gives(stale, seconds)
        async with connect_cluster() as cluster:
            before = plugin.runs
            plugin.gives(plugin.sound, 3600)
            assert await asyncio.gather(*(cluster.listing(HYPERVISORS) for _ in range(5))) == [[]] * 5
            assert plugin.runs == before + 1


async def test_a_plugin_that_fails_is_not_run_for_each_request_and_may_recover(plugin):
    plugin.fails()
    with pytest.raises(InvalidInput, match="exec: process returned 1"):
        await connect_cluster().__aenter__()
    plugin.gives("revoked")
    async with connect_cluster() as cluster:
        plugin.fails()
        for _ in range(10):
            with pytest.raises(ClusterError, match="Unauthorized"):
                await cluster.listing(HYPERVISORS)
        assert plugin.runs < 10
        plugin.gives(plugin.sound)
        await asyncio.sleep(1)
        assert await cluster.listing(HYPERVISORS) == []


async def test_a_renewal_keeps_to_the_context_that_it_began_with(plugin):
    plugin.gives("revoked")
    async with connect_cluster() as cluster:
        plugin.config["contexts"].append({"name": "other", "context": {"cluster": "test", "user": "nobody"}})
        plugin.config["current-context"] = "other"
        plugin.save()
        plugin.gives(plugin.sound)
        assert await cluster.listing(HYPERVISORS) == []


async def test_a_pods_token_is_read_again_when_it_is_refused(cluster, plugin, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text("revoked")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", cluster.certificate)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    async with connect_cluster() as connected:
        token.write_text(plugin.sound)
        assert await connected.listing(HYPERVISORS) == []


async def test_a_network_in_no_proxy_is_reached_directly(plugin, monkeypatch):
    plugin.gives(plugin.sound)
    with forward_proxy() as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("open-sesame", "hunter22"))
        async with connect_cluster() as cluster:
            with pytest.raises(ClusterError, match=r"the proxy answered 40[17]$"):
                await cluster.listing(HYPERVISORS)
        monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        async with connect_cluster() as cluster:
            assert await cluster.listing(HYPERVISORS) == []


def test_the_operator_outlives_its_token_behind_a_proxy(cluster, sandbox, host, plugin):
    """The first token is bound to a Secret, and so ends with that."""
    place = "/api/v1/namespaces/setpoint"
    cluster.call("POST", f"{place}/secrets", {"metadata": {"name": "binding"}})
    bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "binding"}}}
    token = cluster.call("POST", f"{place}/serviceaccounts/setpoint-operator/token", bound)["status"]["token"]
    plugin.gives(token)
    cluster.send("DELETE", LEASE)
    with forward_proxy() as proxy:
        variables = sandbox.environ("admin") | {"https_proxy": proxy.url, "KUBECONFIG": str(plugin.path)}
        with cluster.operator(variables, "--poll", 0.05) as process:
            until(lambda: cluster.get(LEASE), 60)
            assert plugin.runs == 1
            plugin.gives(plugin.sound)
            cluster.call("DELETE", f"{place}/secrets/binding")
            until(lambda: plugin.runs > 1, 60)
            cluster.create(host, skipTests=True, highAvailability=False)
            cluster.reaches(host, "Ready", True, "Ready")
            until(lambda: cluster.events(host))  # kopf posts these, with a login of its own.
            assert process.poll() is None
        # One tunnel for requests, and one for each watch.
        assert proxy.requests().count(f"CONNECT {cluster.url.removeprefix('https://')}") >= 3
