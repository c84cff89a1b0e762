import uuid

import pytest

from tests.support.extra_services import needing
from tests.support.guests import ref, resource
from tests.support.rig import actions

NAME = f"{uuid.uuid4().hex}.test."


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def designate(any_rig):
    async with needing(any_rig, "dns") as api:
        yield api


def zone(**properties):
    return {"zone": resource("OS::Designate::Zone", name=NAME, email="dns@example.org", **properties)}


def record_set(name, kind, *records, within=None):
    return resource(
        "OS::Designate::RecordSet", zone=within or ref("zone"), name=name, type=kind, records=list(records)
    )


async def test_records_as_designate_spells_them_are_not_drift(any_rig, designate):
    await any_rig.up(zone())
    source = zone() | {
        "wild": record_set("*", "A", "10.0.0.2", "10.0.0.1", "10.0.0.2"),
        "www": record_set("WWW", "A", "10.0.0.3", within=NAME),
        "six": record_set(f"www.{NAME}", "AAAA", "2001:DB8:0::1"),
        "mail": record_set(NAME, "MX", "10 mail.example.org."),
        "text": record_set(NAME, "TXT", '"v=spf1 -all"'),
    }
    await any_rig.up(source)
    assert actions(await any_rig.plan(source, converge=True)) == {}
    wild = await designate.get(f"/zones/{any_rig.ids()['zone']}/recordsets/{any_rig.ids()['wild']}")
    assert (wild["name"], sorted(wild["records"])) == (f"*.{NAME}", ["10.0.0.1", "10.0.0.2"])


async def test_somebody_elses_record_set_is_neither_taken_over_nor_deleted(any_rig, designate):
    await any_rig.up(zone())
    path = f"/zones/{any_rig.ids()['zone']}/recordsets"
    theirs = await designate.post(path, {"name": f"www.{NAME}", "type": "A", "records": ["10.0.0.9"]})
    result = await any_rig.attempt(zone() | {"www": record_set("www", "A", "10.0.0.1")})
    assert "already exists" in result.failures["www"]
    await any_rig.up(zone())
    assert (await designate.get(f"{path}/{theirs['id']}"))["records"] == ["10.0.0.9"]

    [blocker] = (await any_rig.plan(None)).blockers
    assert theirs["id"] in blocker
    await designate.delete(f"{path}/{theirs['id']}")


async def test_the_plan_says_that_a_replaced_zone_loses_its_records(rig):
    await rig.up(zone())
    [change] = (await rig.plan(zone(attributes={"tier": "gold"}))).changes
    assert (change.loses, change.delete_first) == ("every record in the zone", True)


async def test_a_zone_in_error_is_replaced_only_if_it_never_served(rig):
    rig.sandbox.fail_next("designate.change")
    assert "went to ERROR" in (await rig.attempt(zone())).failures["zone"]
    assert actions(await rig.up(zone())) == {"zone": "replace"}

    rig.sandbox.fail_next("designate.change")
    assert "went to ERROR" in (await rig.attempt(zone(ttl=60))).failures["zone"]
    assert actions(await rig.up(zone(ttl=60))) == {"zone": "recover"}
