"""The operator as a process: its probe, its replicas, and being killed."""

import asyncio
import contextlib
import signal

import pytest
import requests

from setpoint.sandbox.server import DROP
from tests.support.fleet import until
from tests.support.kubernetes import LEASE, free_ports

pytestmark = pytest.mark.kubernetes


def probe(port):
    with contextlib.suppress(OSError), requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://127.0.0.1:{port}/healthz", timeout=5).json()


def test_one_replica_acts_and_another_takes_over(cluster, sandbox, fleet, host, start_operator):
    ports = free_ports(2)
    first, second = (
        start_operator("--lease", 4, "--liveness", f"http://127.0.0.1:{port}/healthz") for port in ports
    )
    with first as leader:
        until(lambda: probe(ports[0]) and (cluster.get(LEASE) or {}).get("spec", {}).get("holderIdentity"))
        with second as standby:
            assert until(lambda: probe(ports[1])) == {"leader": False}
            holder = cluster.get(LEASE)["spec"]["holderIdentity"]
            leader.send_signal(signal.SIGSTOP)
            try:
                cluster.create(host)
                until(lambda: cluster.status(host))
                assert cluster.get(LEASE)["spec"]["holderIdentity"] != holder
                cluster.reaches(host, "Ready", True, "Ready")  # Without --wait-for-ha, nothing is awaited.
                sandbox.requests.clear()
            finally:
                leader.send_signal(signal.SIGCONT)
            assert leader.wait(30) == 1
            assert not any(request.changes for request in sandbox.requests)
    assert (standby.returncode, cluster.get(LEASE)["spec"].get("holderIdentity")) == (0, None)


def test_killed_after_each_kind_of_change_it_carries_on(cluster, sandbox, fleet, host, start_operator):
    """tests/hosts kills the same steps at every change. A new process for each would take minutes."""
    deadly = {b'"server"', b'"disabled"', b'"migrate"', b"confirmResize", b"DELETE /os-services"}
    sandbox.fail_next("provider.cleanup")

    def run_until(kind, status, reason):
        async def kill(request, phase):
            text = f"{request.method} {request.path}".encode() + request.content
            if phase == "after" and (found := {each for each in deadly if each in text}):
                deadly.difference_update(found)
                process.kill()
                await asyncio.sleep(0.05)
                return DROP
            return None

        def reached():
            return cluster.conditions(host).get(kind, ())[:2] == (status, reason)

        while not reached():
            cluster.send("DELETE", LEASE)  # Spares the wait for it to run out.
            with start_operator() as process:
                sandbox.intercept = kill
                until(lambda: process.poll() is not None or reached())
                sandbox.intercept = None

    sandbox.requests.clear()
    cluster.create(host)
    run_until("Ready", "True", "Ready")
    assert sum(request.changes and request.path == "/servers" for request in sandbox.requests) == 1
    server = fleet.boot("stopped", host, "SHUTOFF")

    cluster.change(host, maintenance="termination")
    run_until("Evicting", "False", "Succeeded")
    sandbox.stop_host(host)
    run_until("Offboarded", "True", "Offboarded")
    assert (deadly, fleet.migrations(server)) == (set(), [("migration", "confirmed")])
    fleet.assert_gone(host)


def test_it_does_not_start_without_admin_rights_or_a_cluster(cluster, sandbox):
    assert "needs admin rights" in cluster.command(sandbox.environ("demo"))("operator", status=2).stderr
    command = cluster.command(sandbox.environ("admin"))
    command.environ["KUBECONFIG"] = str(command.write("empty", ""))
    assert "kubeconfig cannot be used" in command("operator", status=2).stderr
