"""Deleting a lease takes no server with it. These need the lab's Blazar."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from setpoint.cloud.connect import connect
from tests.support.extra_services import needing
from tests.support.lab import lab_config
from tests.support.rig import bundle
from tests.support.samples import resource, server

pytestmark = pytest.mark.lab

ROOM = {"resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 512, "disk_gb": 1}
HOST = {"resource_type": "physical:host", "min": 1, "max": 1}


def lease(*reservations, start=datetime(2036, 1, 1, tzinfo=UTC)):
    times = {"start_date": start, "end_date": start + timedelta(hours=1)}
    dates = {key: f"{each:%Y-%m-%d %H:%M}" for key, each in times.items()}
    return resource("OS::Blazar::Lease", name="lease", reservations=list(reservations), **dates)


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def blazar(lab_rig):
    async with needing(lab_rig, "reservation") as api:
        yield api


@pytest.fixture
async def enabled_host(blazar):
    async with connect(config=lab_config("admin")) as admin:
        query = {"host": "small-leased"}
        [service] = await admin.compute.listing("/os-services", "services", query, version="2.53")
        await admin.compute.put(f"/os-services/{service['id']}", {"status": "enabled"}, version="2.53")
        yield
        await admin.compute.put(f"/os-services/{service['id']}", {"status": "disabled"}, version="2.53")


@pytest.mark.parametrize("reservation", [ROOM, HOST], ids=["room", "host"])
async def test_a_lease_stays_until_its_servers_are_gone(lab_rig, blazar, enabled_host, reservation):
    resources = {"lease": lease(reservation, start=datetime.now(UTC) + timedelta(seconds=10))}
    await lab_rig.up(resources)
    path = f"/leases/{lab_rig.ids()['lease']}"
    for _ in range(90):
        if (live := (await blazar.get(path))["lease"])["status"] == "ACTIVE":
            break
        await asyncio.sleep(1)
    assert live["status"] == "ACTIVE"
    reserved = live["reservations"][0]["id"]
    place = {"flavor": reserved} if reservation is ROOM else {"availability_zone": f"blazar_{reserved}"}
    guest = {"guest": server(networks=[{"allocate_network": "none"}], **place)}

    await lab_rig.up(guest, stack="other")
    try:
        [blocker] = (await lab_rig.plan(None)).blockers
        assert "is guest of stack other" in str(blocker)
    finally:
        await lab_rig.destroy("other")

    # Nothing in this template says which goes first.
    await lab_rig.up(resources | guest)
    lab_rig.tap.requests.clear()
    await lab_rig.destroy()
    assert [each.service for each in lab_rig.tap.changes] == ["compute", "reservation"]


async def test_reservations_are_given_in_the_templates_order(lab_rig, blazar):
    wanted = [ROOM | {"memory_mb": each} for each in (512, 128, 1024, 256)]
    outputs = {"all": {"value": {"get_attr": ["lease", "reservations"]}}}
    await lab_rig.up(bundle({"lease": lease(*wanted)}, outputs=outputs))
    assert [each["memory_mb"] for each in (await lab_rig.outputs())["all"]] == [512, 128, 1024, 256]


async def test_too_few_hosts_is_a_refusal_and_not_an_outage(lab_rig, blazar):
    result = await lab_rig.attempt({"lease": lease(HOST | {"min": 5, "max": 5})})
    assert "Not enough hosts available" in result.reason
    assert lab_rig.ids()["lease"] in (None, "")
    assert await blazar.listing("/leases", "leases") == []
