"""On a cloud that lacks what a change needs, it is made another way or refused before anything is made."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.rig import actions
from tests.support.servers import PRIVATE, ref, resource, server


def balancer(listener=(), pool=(), **properties):
    port = {"loadbalancer": ref("lb"), "protocol": "TCP", "protocol_port": 80}
    members = {"listener": ref("listener"), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
    return {
        "lb": resource("Octavia::LoadBalancer", vip_subnet="private-subnet", **properties),
        "listener": resource("Octavia::Listener", **port | dict(listener)),
        "pool": resource("Octavia::Pool", **members | dict(pool)),
    }


def one(kind, **properties):
    return {"subject": resource(kind, **properties)}


def shared(kind):
    return one(
        "Neutron::RBACPolicy", object_type=kind, object_id="a", action="access_as_shared", target_tenant="*"
    )


TYPED = [{"image": "cirros", "volume_size": 1, "volume_type": ref("fast")}]
FAST = {"fast": resource("Cinder::VolumeType", name="fast")}
UPLINK = [PRIVATE | {"port_extra_properties": {"propagate_uplink_status": False}}]


@pytest.mark.parametrize(
    ("release", "resources", "reason"),
    [
        ("train", one("Nova::KeyPair", name="me@example.org"), "'@' or '.' needs compute API 2.92"),
        ("train", one("Neutron::SecurityGroup", stateful=False), "stateful needs .* stateful-security-group"),
        ("train", shared("subnetpool"), "object_type subnetpool needs .* rbac-subnetpool"),
        ("train", {"vm": server(networks=UPLINK)}, "extension uplink-status-propagation"),
        (
            "train",
            one("Octavia::AvailabilityZoneProfile", availability_zone_data="{}"),
            "load-balancer API 2.14",
        ),
        ("pike", balancer(), "LoadBalancer needs load-balancer API 2.5"),
        ("pike", one("Nova::Flavor", ram=1, vcpus=1), "Flavor needs compute API 2.61"),
        ("pike", one("Nova::ServerGroup", rules={"max_server_per_host": 2}), "compute API 2.64"),
        ("pike", FAST | {"vm": server(image=None, block_device_mapping_v2=TYPED)}, "compute API 2.67"),
    ],
)
async def test_what_an_old_release_cannot_make_is_refused(rig, release, resources, reason):
    rig.sandbox.play(release)
    with pytest.raises(InvalidInput, match=reason):
        await rig.up({"net": resource("Neutron::Net")} | resources)
    assert rig.tap.changes == []


@pytest.mark.parametrize(
    ("newest", "asked"),
    [
        (7, {"pool": {"tls_enabled": True}}),
        (11, {"listener": {"allowed_cidrs": ["10.0.0.0/8"]}}),
        (12, {"pool": {"lb_algorithm": "SOURCE_IP_PORT"}}),
    ],
)
async def test_octavias_version_decides(rig, newest, asked):
    rig.sandbox.cloud.newest["load-balancer"] = newest
    with pytest.raises(InvalidInput, match=f"needs load-balancer API 2.{newest + 1},"):
        await rig.plan(balancer(**asked))
    rig.sandbox.cloud.newest["load-balancer"] += 1
    assert set(actions(await rig.plan(balancer(**asked))).values()) == {"create"}


async def test_an_octavia_whose_versions_are_hidden_is_not_refused(rig):
    rig.sandbox.inject("gateway_404", "load-balancer", "GET", "")
    assert actions(await rig.plan(balancer(pool={"tls_enabled": True})))["pool"] == "create"
    assert "gateway_404" in {each.fault for each in rig.sandbox.requests}


@pytest.mark.parametrize(
    ("alias", "resources", "path"),
    [
        ("dns-integration", one("Neutron::Port", network="private", dns_name="web"), "dns_name"),
        ("port-security", one("Neutron::Net", port_security_enabled=False), "port_security_enabled"),
        ("l3-ha", one("Neutron::Router", ha=True), "ha"),
        ("dvr", one("Neutron::Router", value_specs={"distributed": True}), "distributed"),
    ],
)
async def test_a_property_names_its_extension_and_its_place(rig, alias, resources, path):
    rig.sandbox.cloud.withheld.add(alias)
    with pytest.raises(InvalidInput, match=f"{path} needs Neutron's extension {alias},") as refused:
        await rig.plan(resources)
    [problem] = refused.value.problems
    assert problem.position.line


async def test_what_the_cloud_does_anyway_is_not_sent(rig):
    rig.sandbox.cloud.withheld |= {"stateful-security-group", "l3-ha", "dvr", "port-security", "binding"}
    rig.sandbox.cloud.newest["load-balancer"] = 5

    def stack(said):
        return balancer() | {
            "group": resource("Neutron::SecurityGroup", **{"stateful": True} if said else {}),
            "router": resource("Neutron::Router", ha=False, distributed=False),
            "net": resource("Neutron::Net", **{"port_security_enabled": True} if said else {}),
            "port": resource("Neutron::Port", network="private"),
        }

    await rig.up(stack(said=True))
    assert await rig.call("drift") == []
    assert actions(await rig.up(stack(said=False))) == {"group": "update", "net": "update"}


async def test_a_rebuild_with_new_user_data_is_refused_and_the_advice_works(rig):
    rig.sandbox.play("pike")
    await rig.up({"vm": server(user_data="one", user_data_update_policy="REBUILD")})
    with pytest.raises(InvalidInput, match=r"compute API 2\.57, .* Set user_data_update_policy to REPLACE"):
        await rig.plan({"vm": server(user_data="two", user_data_update_policy="REBUILD")})
    assert actions(await rig.up({"vm": server(user_data="two")})) == {"vm": "replace"}


async def test_only_a_new_volume_from_a_backup_needs_a_microversion(rig):
    await rig.up(one("Cinder::Volume", size=1))
    backup = await rig.request("volume", "post", "/backups", {"backup": {"volume_id": rig.ids()["subject"]}})
    rig.sandbox.settle()
    rig.sandbox.play("pike")
    restored = one("Cinder::Volume", size=1, backup_id=backup["backup"]["id"])
    assert actions(await rig.up(restored)) == {"subject": "update"}
    with pytest.raises(InvalidInput, match=r"block-storage API 3\.47"):
        await rig.plan({"copy": restored["subject"]})


async def test_a_value_that_the_plan_did_not_know_stops_before_the_old_object_goes(rig):
    rig.sandbox.play("train")
    await rig.up(one("Nova::KeyPair", name="me"))
    name = {"list_join": ["@", ["me", {"get_attr": ["word", "value"]}]]}
    later = one("Nova::KeyPair", name=name) | {"word": resource("Heat::RandomString")}
    rig.tap.requests.clear()
    assert not (await rig.attempt(later)).succeeded
    assert "needs compute API 2.92" in rig.status()["stack_status_reason"]
    assert rig.tap.changes == []
