import itertools

import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.fleet import Fleet
from tests.support.kubernetes import start_cluster

BRISK = ("--poll", 0.05, "--retry", 0.3, "--resync", 2)
_numbers = itertools.count(100)


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def fleet(sandbox):
    return Fleet(sandbox.cloud_config("admin"))


@pytest.fixture(scope="module")
def start_operator(cluster, sandbox):
    return lambda *options: cluster.operator(sandbox.environ("admin"), *BRISK, *options)


@pytest.fixture(scope="module")
def operator(start_operator):
    with start_operator("--wait-for-ha") as process:
        yield process


@pytest.fixture
def host(cluster, sandbox):
    """The name of a host that has just registered."""
    yield sandbox.add("host", f"node{next(_numbers)}")
    cluster.clear()
    sandbox.faults.clear()
    sandbox.intercept = None


@pytest.fixture
def ready(cluster, operator, host):
    """Makes the host Ready, with this spec."""

    def onboard(**spec):
        cluster.create(host, skipTests=True, highAvailability=False, **spec)
        cluster.reaches(host, "Ready", True, "Ready")

    return onboard
