from dataclasses import replace

import pytest
import yaml

from setpoint.cloud.removals import removal_in
from setpoint.model.problems import InvalidInput
from tests.support.capturing import capture
from tests.support.extra_services import needing
from tests.support.guests import ref, resource
from tests.support.rig import actions


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def trove(lab_rig):
    async with needing(lab_rig, "database") as api:
        yield api


def instance(*databases, **properties):
    listed = [each if isinstance(each, dict) else {"name": each} for each in databases]
    return resource(
        "OS::Trove::Instance", **{"flavor": "m1.tiny", "size": 2, "databases": listed} | properties
    )


def user(name, *databases, **keys):
    return {"name": name, "password": "swordfish", "databases": databases, **keys}


async def names(rig, trove, kind):
    return {each["name"] for each in await trove.listing(f"/instances/{rig.ids()['db']}/{kind}", kind)}


@pytest.mark.parametrize(
    ("path", "verb", "target"),
    [
        ("databases/shop", "rebuild", "db"),
        ("users/web", "rebuild", "db"),
        ("users/web/databases/shop", "unlink", "shop"),
    ],
)
def test_dropping_a_database_or_a_user_needs_the_approval_of_a_loss(path, verb, target):
    removal = removal_in("database", "DELETE", f"/instances/db/{path}", None, None)
    assert (removal.verb, removal.path[-1]) == (verb, target)


@pytest.mark.lab
async def test_an_update_drops_only_what_it_made_and_its_plan_names(lab_rig, trove):
    rig = lab_rig
    plans = [await rig.up({"db": instance("shop", "blog", users=[user("web", "shop", host="%.a.test")])})]
    path = f"/instances/{rig.ids()['db']}"
    await trove.post(f"{path}/databases", {"databases": [{"name": "manual"}, {"name": "older"}]})
    assert await rig.call("drift") == []

    plans += [await rig.up({"db": instance("shop", "older", users=[user("api", "older")])}, converge=True)]
    assert [each.loses for each in plans[1].changes] == ["the database blog and the user web@%.a.test"]
    assert await names(rig, trove, "databases") == {"shop", "manual", "older"}
    assert await names(rig, trove, "users") == {"api"}
    assert "swordfish" not in repr([plans, rig.events(), rig.resources()])
    assert {each.effect for each in plans[1].changes[0].differences} == {"update"}

    plan = await rig.up({"db": instance("shop")})
    assert [each.loses for each in plan.changes] == ["the user api@%"]
    assert await names(rig, trove, "databases") == {"shop", "manual", "older"}


@pytest.mark.lab
async def test_listing_a_user_made_by_hand_overwrites_its_password_and_never_drops_it(lab_rig, trove):
    rig = lab_rig
    await rig.up({"db": instance("shop")})
    by_hand = [{"name": "ann", "password": "by_hand", "host": host} for host in ("%", "10.0.0.1")]
    await trove.post(f"/instances/{rig.ids()['db']}/users", {"users": by_hand})

    (change,) = (await rig.plan({"db": instance("shop", users=[user("web", "shop")])})).changes
    assert not change.overwrites
    (change,) = (await rig.up({"db": instance("shop", users=[user("ann", "shop")])})).changes
    assert change.overwrites == ("users",)
    assert change.reason.endswith("overwrites the password that was set by hand for the user ann@%")

    (change,) = (await rig.up({"db": instance("shop")})).changes
    assert not change.data_loss
    assert len(await trove.listing(f"/instances/{rig.ids()['db']}/users", "users")) == 2

    await rig.up({"db": instance("shop", users=[user("ann", "shop", host="10.0.0.2")])})
    (change,) = (await rig.up({"db": instance("shop", users=[user("ann", "shop")])})).changes
    assert (change.loses, change.overwrites) == ("the user ann@10.0.0.2", ("users",))


@pytest.mark.lab
async def test_a_user_that_is_added_after_a_capture_is_dropped_again(lab_rig, trove):
    rig = lab_rig
    await rig.up({"db": instance("shop")})
    made = rig.ids()["db"]
    await rig.edit("forget", "db")
    found = await capture(rig, f"OS::Trove::Instance:{made}", stack="captured")
    try:
        document = yaml.safe_load(found.bundle.files[found.bundle.template])
        (declared,) = document["resources"].values()
        declared["properties"]["users"] = [user("web") | {"databases": ["shop"]}]
        files = {**found.bundle.files, found.bundle.template: yaml.safe_dump(document)}
        await rig.up(replace(found.bundle, files=files), stack="captured")
        assert len(await trove.listing(f"/instances/{made}/users", "users")) == 1

        plan = await rig.up(found.bundle, stack="captured")
        assert [each.loses for each in plan.changes] == ["the user web@%"]
        assert await trove.listing(f"/instances/{made}/users", "users") == []
    finally:
        await rig.destroy("captured")


@pytest.mark.lab
async def test_a_volume_that_was_grown_by_hand_cannot_shrink_and_its_size_can_be_taken_over(lab_rig, trove):
    rig = lab_rig
    await rig.up({"db": instance(size=1)})
    path = f"/instances/{rig.ids()['db']}"
    await trove.post(f"{path}/action", {"resize": {"volume": {"size": 3}}})

    async def grown():
        found = (await trove.get(path))["instance"]
        return found["volume"]["size"] == 3 and found["status"] != "RESIZE"

    await rig.eventually(grown)
    with pytest.raises(InvalidInput, match="cannot shrink"):
        await rig.plan({"db": instance(size=2)})
    rig.tap.requests.clear()
    (change,) = (await rig.up({"db": instance(size=3)}, refresh=True)).changes
    assert (change.disruption, change.overwrites, rig.tap.changes) == (None, (), [])


@pytest.mark.lab
async def test_neither_a_rollback_nor_a_protected_instance_loses_a_database(lab_rig, trove):
    rig = lab_rig
    await rig.up({"db": instance("shop", "blog")})
    failing = resource("OS::Heat::TestResource", fail=True) | {"depends_on": "db"}
    assert not (await rig.attempt({"db": instance("shop", "new"), "then": failing}, rollback=True)).succeeded
    assert await names(rig, trove, "databases") == {"shop", "new"}

    await rig.edit("protect", "db")
    try:
        (blocker,) = (await rig.plan({"db": instance("new")})).blockers
        assert "would be changed so that it loses the database shop, but" in blocker
    finally:
        await rig.edit("unprotect", "db")


@pytest.mark.lab
async def test_what_trove_cannot_change_is_refused(lab_rig, trove):
    await lab_rig.up({"db": instance("shop")})
    for changed, said in (
        (instance("shop", size=1), "cannot shrink"),
        (instance({"name": "shop", "collate": "utf8_bin"}), "character_set or collate"),
        (instance("shop", datastore_type="oracle"), "no datastore 'oracle'"),
        (instance("shop", replica_count=2), "ResourceGroup"),
    ):
        with pytest.raises(InvalidInput, match=said):
            await lab_rig.plan({"db": changed})


@pytest.mark.lab
async def test_a_replica_gets_its_own_flavor_and_its_source_an_address(lab_rig, trove):
    source = {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24"),
        "db": instance(networks=[{"network": ref("net"), "fixed_ip": "10.8.0.9"}]) | {"depends_on": "subnet"},
        "copy": instance(replica_of=ref("db"), flavor="m1.small"),
    }
    await lab_rig.up(source)
    copy = (await trove.get(f"/instances/{lab_rig.ids()['copy']}"))["instance"]
    assert (copy["replica_of"]["id"], copy["flavor"]["id"]) == (lab_rig.ids()["db"], "2")
    assert actions(await lab_rig.plan(source, converge=True)) == {}
