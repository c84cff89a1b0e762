"""`capture --out`: a template of a project that was built by hand."""

import json
from collections import Counter
from dataclasses import replace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from setpoint.engine.operations.capture.naming import slug
from setpoint.engine.operations.capture.yaml_text import as_yaml
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.template.documents import template_document
from tests.capture.by_hand import Hands
from tests.support.capturing import (
    as_copy,
    capture,
    captured_exactly,
    recover,
    text_of,
    topology,
    unmanaged,
    with_new_state,
)
from tests.support.rig import actions, bundle, template
from tests.support.samples import network, port, resource, volume


@pytest.fixture
async def empty(rig, elsewhere):
    return await elsewhere(rig, "alt")


def resources_of(found):
    return yaml.safe_load(text_of(found))["resources"]


def edited(found, name, /, **properties):
    document = yaml.safe_load(text_of(found))
    document["resources"][name]["properties"] |= properties
    return replace(found.bundle, files={**found.bundle.files, found.bundle.template: json.dumps(document)})


async def test_a_project_is_captured_copied_and_destroyed(any_rig, elsewhere):
    rig, second = await elsewhere(any_rig, "alt"), await elsewhere(any_rig, "tenant1")
    await Hands(rig).shop()
    original, dry = await topology(rig), await capture(rig, dry_run=True)
    found = await captured_exactly(rig)
    assert found.bundle == dry.bundle
    assert not [each for each in rig.ids().values() if len(each) > 30 and each in text_of(found)]

    await second.up(as_copy(found))
    assert await topology(second) == original
    for each in (second, rig):
        await each.destroy()
        await each.eventually(lambda each=each: unmanaged(each), set())
        assert await each.census() == Counter()


async def test_the_template_reads_as_a_person_would_write_it(empty):
    await Hands(empty).shop()
    found = await capture(empty)
    resources, document = resources_of(found), yaml.safe_load(text_of(found))
    assert resources["inside_subnet"] == {
        "type": "OS::Neutron::Subnet",
        "properties": {
            "network": {"get_resource": "inside_net"},
            "cidr": "10.7.0.0/24",
            "name": "inside",
            "dns_nameservers": ["192.0.2.53"],
        },
    }
    defaults = {name: each.get("default") for name, each in document["parameters"].items()}
    assert {"image": "cirros", "flavor": "m1.tiny", "public_network": "public"}.items() <= defaults.items()
    separate = [each["properties"] for each in resources.values() if each["type"].endswith("GroupRule")]
    assert sorted(each.get("port_range_min", 0) for each in separate) == [0, 5432]
    assert "web_server_addresses" in document["outputs"]
    environment = yaml.safe_load(found.bundle.files[found.bundle.environments[0]])
    assert not [each for each in environment["parameters"]["addresses"].values() if each in text_of(found)]
    with pytest.raises(InvalidInput, match="immutable"):
        await empty.plan(as_copy(found))


async def test_what_cannot_be_read_is_named_and_can_be_filled_in(empty):
    hands = Hands(empty)
    await hands.server(
        "box",
        "none",
        user_data="IyEvYmluL3NoCg==",
        metadata={"db_password": "hunter2!", "url": "pg://u:hunter2!@h", "a": "b"},
    )
    await empty.request(
        "key-manager",
        "post",
        "/secrets",
        {"name": "key", "payload": "hunter2!", "payload_content_type": "text/plain"},
    )
    found, ids = await captured_exactly(empty), empty.ids()
    said = " ".join(found.plan.warnings)
    assert all(each in said for each in ("user_data", "payload", "db_password"))
    assert "hunter2" not in str(found.bundle.files) + said

    empty.tap.requests.clear()
    for source in (
        edited(found, "box", user_data="one", user_data_format="RAW"),
        found.bundle,
        edited(found, "key", payload="p"),
    ):
        assert set(actions(await empty.up(source)).values()) == {"update"}
    await empty.up(edited(found, "box", user_data="one"))
    assert (empty.tap.changes, empty.ids()) == ([], ids)
    assert actions(await empty.plan(edited(found, "box", user_data="two"))) == {"box": "replace"}


@pytest.mark.slow
async def test_awkward_names_give_a_valid_template(empty, elsewhere):
    hands = Hands(empty)
    names = [
        "",
        "",
        "a",
        "a",
        "A",
        "a_2",
        "x" * 255,
        "x" * 254,
        "数据库",
        "données",
        "yes",
        "1e3",
        "null",
        "- a: {b} #c",
        "'\"",
        "a\u2028b",
        "*x",
        "image",
        "original",
        "addresses",
        "12",
    ]
    for name in names:
        await hands.neutron("network", name=name, description=name[:200])
    await hands.volume("repeat", metadata={"repeat": "daily"})
    found = await captured_exactly(empty)
    assert len(resources_of(found)) == len(names) + 1
    second = await elsewhere(empty, "tenant1")
    await second.up(as_copy(found))
    assert await topology(second) == await topology(empty)


@settings(derandomize=True, max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_any_text_is_read_back_as_it_was_written(text):
    written = as_yaml(template({slug(text) or "a": resource("OS::Heat::Value", value=[text, {text: text}])}))
    [read] = template_document("file:///a.yaml", written).data["resources"].values()
    assert read["properties"]["value"] == [text, {text: text}]


@pytest.mark.slow
async def test_only_takes_an_object_with_all_that_it_needs(empty):
    hands = Hands(empty)
    await hands.shop()
    await hands.volume("other")
    await hands.volume("other")
    for only, complaint in (
        ("server:dbb", "server:db"),
        ("volume:other", "Give its id"),
        ("db", "KIND:NAME"),
    ):
        with pytest.raises(InvalidInput) as refusal:
            await capture(empty, only)
        assert complaint in repr(refusal.value.problems)
    found = await capture(empty, "server:db")
    names = {
        each.get("properties", {}).get("name")
        for each in resources_of(found).values()
        if "Key" not in each["type"]
    }
    assert names == {"db", "web", "db root", "db data", "inside", "edge", None}
    with pytest.raises(InvalidInput, match="belongs to stack test"):
        await capture(empty, "OS::Nova::Server:db", stack="again")
    rest = await captured_exactly(empty, stack="rest")
    assert yaml.safe_load(text_of(rest))["parameters"]["inside_network"]["default"] == "inside"


async def test_what_a_stack_owns_is_left_out(empty):
    disk = {"image": "cirros", "volume_size": 1}
    booted = resource(
        "OS::Nova::Server",
        flavor="m1.tiny",
        networks=[{"subnet": {"get_resource": "subnet"}}],
        block_device_mapping_v2=[disk],
    )
    await empty.up(network() | {"port": port(), "data": volume(), "box": booted}, stack="other")
    assert await unmanaged(empty) == set()
    with pytest.raises(SetpointError, match="nothing to capture"):
        await capture(empty)
    made = await Hands(empty).volume("mine")
    assert await unmanaged(empty) == {("OS::Cinder::Volume", made)}


@pytest.mark.parametrize("service", ["block-storage", "key-manager"])
@pytest.mark.slow
async def test_a_service_that_cannot_be_read_is_named(empty, service):
    await Hands(empty).server("box", "none")
    empty.sandbox.inject(
        "error_before", service=service.replace("block-storage", "volume"), status=403, count=1000
    )
    with pytest.raises(SetpointError) as refusal:
        await capture(empty)
    assert str(refusal.value).endswith(f"out with --ignore-service {service}.")
    assert not empty.store.roots()
    found = await capture(empty, ignored=[service])
    assert (list(resources_of(found)), service in found.plan.warnings[0]) == (["box"], True)


async def test_an_object_that_was_taken_meanwhile_stores_nothing(empty):
    await Hands(empty).volume("data")
    found = await capture(empty, dry_run=True)
    await capture(empty, stack="first")
    async with empty.stacks() as stacks:
        with pytest.raises(InvalidInput, match="already managed"):
            await stacks.apply_capture(found)
    assert [each.name for each in empty.store.roots()] == ["first"]


@pytest.mark.slow
async def test_writing_down_what_an_object_has_replaces_nothing(empty):
    hands = Hands(empty)
    await hands.server("box", "none")
    await hands.neutron("floatingip", floating_network_id=await hands.named("neutron.network", "public"))
    found = await capture(empty)
    [address] = (await empty.inventory())["floatingip"].values()
    for name, properties, action in (
        ("box", {"availability_zone": "nova", "config_drive": False}, "update"),
        ("floating_ip", {"floating_ip_address": address["floating_ip_address"]}, "update"),
        ("box", {"config_drive": True}, "replace"),
    ):
        assert actions(await empty.plan(edited(found, name, **properties))) == {name: action}


async def test_an_administrators_stack_owns_what_it_has_adopted(empty, elsewhere):
    made, admin = (
        await Hands(empty).volume("data"),
        with_new_state(empty, empty.state.parent, empty.sandbox.cloud_config("admin")),
    )
    with admin.store:
        found = await capture(empty, dry_run=True)
        await recover(admin, bundle({"data": volume()}), data=made)
        assert await unmanaged(empty) == set()
        async with empty.stacks() as stacks:
            with pytest.raises(InvalidInput, match="a stack of another project"):
                await stacks.apply_capture(found)
