"""What is made for a server, and what is left when its boot fails."""

import base64

import pytest

from tests.support.rig import actions, bundle
from tests.support.servers import PRIVATE, alone, change_of, failure, ports_of, ref, resource, server, show

pytestmark = pytest.mark.slow

FAILS = {"lab:fail": "spawn"}


async def test_a_server_with_no_networks_and_a_key_pair_with_no_key(any_rig):
    rig = any_rig
    resources = {
        "key": resource("Nova::KeyPair", name="made here", save_private_key=True),
        "vm": server(networks=None, key_name=ref("key"), tags=["web"], metadata={"n": 1, "list": ["a"]}),
    }
    names = ("networks", "first_address", "tags", "name", "show")
    outputs = {name: {"value": {"get_attr": ["vm", name]}} for name in names}
    await rig.up(bundle(resources, outputs=outputs))

    found, values = await show(rig), await rig.outputs()
    [(address, port)] = (await ports_of(rig)).items()
    assert (found["key_name"], found["metadata"]) == ("made here", {"n": "1", "list": '["a"]'})
    assert values["networks"] == {"private": [address], port["network_id"]: [address]}
    assert (values["first_address"], values["name"]) == (address, found["name"])
    assert values["tags"] == values["show"]["tags"] == ["web"]


async def test_own_ports_carry_the_servers_groups_settings_and_floating_ip(any_rig):
    rig, before = any_rig, await any_rig.census()
    extras = {"allowed_address_pairs": [{"ip_address": "10.0.9.0/24"}], "mac_address": "fa:16:3e:00:00:09"}
    networks = [
        PRIVATE | {"fixed_ip": "10.0.1.5"},
        {"subnet": "private-subnet", "fixed_ip": "10.0.1.6", "floating_ip": ref("public")},
        PRIVATE | {"fixed_ip": "10.0.1.7", "port_extra_properties": extras},
    ]
    resources = {
        "public": resource("Neutron::FloatingIP", floating_network="public"),
        "web": resource("Neutron::SecurityGroup", name="web"),
        "vm": server(networks=networks, security_groups=["web"]),
    }
    await rig.up(resources)

    ports, ids = await ports_of(rig), rig.ids()
    assert [port["name"] for _, port in sorted(ports.items())] == ["", "vm-port-1", "vm-port-2"]
    assert all(port["security_groups"] == [ids["web"]] for port in ports.values())
    assert ports["10.0.1.7"]["mac_address"] == "fa:16:3e:00:00:09"
    assert (await rig.inventory())["floatingip"][ids["public"]]["port_id"] == ports["10.0.1.6"]["id"]
    assert await rig.call("drift") == []
    await rig.destroy()
    await rig.eventually(rig.census, before)


async def test_a_floating_ip_made_from_addresses_does_not_change_them(any_rig):
    rig = any_rig
    port = {"get_attr": ["vm", "addresses", "private", 0, "port"]}
    public = {"public": resource("Neutron::FloatingIP", floating_network="public", port_id=port)}
    await rig.up(alone() | public)
    assert actions(await rig.plan(alone() | public)) == {}

    await rig.up(alone(networks=[PRIVATE, PRIVATE | {"fixed_ip": "10.0.1.9"}]) | public)
    [floating] = (await rig.inventory())["floatingip"].values()
    assert floating["fixed_ip_address"] in (await ports_of(rig)).keys() - {"10.0.1.9"}


async def test_the_id_of_a_config_becomes_its_text(rig):
    config = resource("Heat::SoftwareConfig", config="#!/bin/sh\necho é\n")
    await rig.up({"config": config} | alone(user_data=ref("config"), user_data_format="RAW"))
    [request] = rig.tap.changes
    assert base64.b64encode("#!/bin/sh\necho é\n".encode()).decode() in request.body


async def test_user_data_that_is_too_long_is_refused_without_being_quoted(rig):
    reason = await failure(rig, alone(user_data="x" * 50_000, user_data_format="RAW"))
    assert "65535" in reason
    assert len(reason) < 200
    assert rig.tap.changes == []


async def test_personality_and_local_devices(any_rig):
    devices = [{"image": "cirros", "volume_size": 1, "boot_index": -1, "delete_on_termination": True}]
    await any_rig.up(alone(personality={"/etc/motd": "hello"}, block_device_mapping_v2=devices))
    found = await show(any_rig)
    assert found["image"]
    assert [one["delete_on_termination"] for one in found["os-extended-volumes:volumes_attached"]] == [True]


async def test_repeated_failed_boots_pile_nothing_up(any_rig):
    rig, before = any_rig, await any_rig.census()
    properties = {
        "image": None,
        "block_device_mapping_v2": [{"image": "cirros", "volume_size": 1}],
        "networks": [{"subnet": "private-subnet", "fixed_ip": "10.0.1.5"}, PRIVATE],
    }
    for _ in range(3):
        assert "failed to boot" in await failure(rig, alone(metadata=FAILS, **properties))
        assert not change_of(rig.last_plan).data_loss
        made = await rig.census() - before
        assert (made["server"], made["volume"]) == (1, 1)
        assert made["port"] <= 2

    await rig.up(alone(**properties))
    assert await rig.census() - before == {"server": 1, "volume": 1, "port": 2}
    # The root volume of a server that ran is the user's, since delete_on_termination is not set.
    await rig.destroy()
    assert await rig.census() - before == {"volume": 1}


async def test_a_failed_boot_does_not_take_a_given_volume_with_it(any_rig):
    rig = any_rig
    root = {"root": resource("Cinder::Volume", size=1, image="cirros")}
    devices = [{"volume_id": ref("root"), "delete_on_termination": True}]
    await failure(rig, root | alone(image=None, block_device_mapping_v2=devices, metadata=FAILS))

    await rig.up(root | alone(image=None, block_device_mapping_v2=devices))
    attached = (await show(rig))["os-extended-volumes:volumes_attached"]
    assert attached == [{"id": rig.ids()["root"], "delete_on_termination": True}]


async def test_a_boot_waits_for_a_subnet_that_another_nested_stack_is_making(any_rig):
    parameters = {"net": {"type": "string"}}
    slow = {
        "disk": resource("Cinder::Volume", size=1),
        "subnet": resource("Neutron::Subnet", network={"get_param": "net"}, cidr="10.9.0.0/24")
        | {"depends_on": "disk"},
    }
    files = {"slow.yaml": {"heat_template_version": "wallaby", "parameters": parameters, "resources": slow}}
    resources = {
        "net": resource("Neutron::Net"),
        "slow": {"type": "slow.yaml", "properties": {"net": ref("net")}},
        "vm": server(networks=[{"network": ref("net")}]),
    }
    await any_rig.up(bundle(resources, files=files))
    assert [address[:7] for address in await ports_of(any_rig)] == ["10.9.0."]


async def test_the_snapshot_policy_keeps_one_image_however_often_it_is_killed(any_rig):
    rig = any_rig
    await rig.up({"vm": server() | {"deletion_policy": "Snapshot"}})
    name = (await show(rig))["name"]
    assert await rig.killed(rig.destroy(), lambda request, phase: request.changes and phase == "after")
    assert not (await rig.destroy()).changes[0].data_loss

    [image] = (await rig.request("image", "get", "/images", {"name": name}))["images"]
    await rig.request("image", "delete", f"/images/{image['id']}")
    assert image["status"] == "active"
    assert not (await rig.census())["server"]


async def test_the_plan_warns_of_the_quota_with_one_look_at_the_flavor(rig):
    rig.sandbox.set_quota("compute.cores", 2)
    plan = await rig.plan({f"vm{number}": server() for number in range(3)})
    assert any("cores" in warning for warning in plan.warnings)
    assert [request.path for request in rig.sandbox.requests].count("/flavors/1") == 1


async def test_a_deletion_that_nova_drops_is_asked_for_again(rig):
    await rig.up(alone())
    vm = rig.ids()["vm"]

    async def drop_it(request, phase):
        if (request.method, phase) == ("delete", "after"):
            rig.sandbox.set_fields(vm, task_state=None)
            rig.tap.watcher = None

    rig.tap.watcher = drop_it
    await rig.destroy()
    assert [each.path for each in rig.tap.changes].count(f"/servers/{vm}") == 2
    assert rig.sandbox.inventory()["server"] == []
