"""What an import keeps."""

import asyncio
import json

import pytest
import requests

from setpoint.client.inputs import read_bundle
from setpoint.engine.operations import edits
from setpoint.model.callbacks import CallbackConfig
from tests.support.importing import census, import_stack
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import group, network, ref, resource, server, value

SECRET = resource("OS::Heat::RandomString")


def attribute(*path):
    return {"get_attr": list(path)}


def outputs(**values):
    return {name: {"value": each} for name, each in values.items()}


async def existing(rig, **values):
    return read_bundle(None, existing=await stored(rig), values=values)


async def stored(rig):
    async with rig.stacks() as stacks:
        return stacks.stored_bundle(STACK)


async def test_generated_values_names_and_ids_are_kept(rig, heat, sandbox):
    boot = [{"get_param": "OS::stack_id"}, {"get_param": "OS::stack_name"}, attribute("secret", "value")]
    resources = network() | {
        "secret": SECRET,
        "key": resource("OS::Nova::KeyPair", name="key", save_private_key=True),
        "config": resource("OS::Heat::CloudConfig", cloud_config={"runcmd": boot}),
        "parts": resource("OS::Heat::MultipartMime", parts=[{"config": ref("config")}]),
        "box": server(networks=[{"subnet": ref("subnet")}], key_name=ref("key"), user_data=ref("parts")),
    }
    shown = outputs(
        key=attribute("key", "private_key"),
        parts=attribute("parts", "config"),
        names=[attribute("box", "name"), attribute("net", "name"), ref("secret")],
    )
    before = census(sandbox)
    stack = heat.create(resources, STACK, sections={"outputs": shown})

    plan = await import_stack(rig)

    assert (actions(plan), plan.warnings) == (dict.fromkeys(resources, "import"), ())
    assert rig.tap.changes == []
    assert rig.ids() == {name: row["physical_resource_id"] for name, row in heat.resources(stack).items()}
    assert await rig.outputs() == heat.outputs(stack)
    assert not (await rig.propose(await existing(rig))).needed
    assert actions(await rig.plan(bundle(resources, outputs=shown))) == {}
    assert await rig.call("drift") == []
    await rig.destroy()
    assert census(sandbox) == before


@pytest.mark.slow
async def test_groups_keep_their_members_and_grow(rig, heat):
    part = template({"secret": SECRET}, outputs=outputs(me=[{"get_param": "OS::stack_name"}, ref("secret")]))

    def resources(count, removed=()):
        policies = [{"resource_list": list(removed)}]
        return {
            "some": group(count, {"type": "part.yaml"}, removal_policies=policies),
            "pool": resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=3, resource=SECRET),
            "more": resource(
                "OS::Heat::ScalingPolicy",
                auto_scaling_group_id=ref("pool"),
                adjustment_type="exact_capacity",
                scaling_adjustment=2,
            ),
            "chain": resource("OS::Heat::ResourceChain", resources=[SECRET["type"]] * 2),
        }

    shown = outputs(
        some=attribute("some", "me"), pool=attribute("pool", "refs"), url=attribute("more", "alarm_url")
    )
    files = {"part.yaml": json.dumps(part)}
    stack = heat.create(resources(4), STACK, sections={"outputs": shown}, files=files)
    for each in (resources(2, ["0", "3"]), resources(2)):
        heat("PUT", stack, {"template": template(each, outputs=shown), "files": files}, status=202)
        heat.ends(stack, "UPDATE_COMPLETE")
    heat("POST", f"{stack}/resources/more/signal")
    await rig.eventually(lambda: _size(heat, stack), 2)

    [warning] = (await import_stack(rig)).warnings

    assert warning.startswith("more keeps Heat's URLs")
    assert await rig.outputs() == heat.outputs(stack)
    # The user's own files are in another place than those that Heat was sent.
    assert actions(await rig.plan(bundle(resources(2), files=files, outputs=shown))) == {}
    plan = await rig.up(bundle(resources(3), files=files, outputs=shown))
    assert actions(plan) == {"some": "update", "some/4": "create", "some/4/secret": "create"}


async def _size(heat, stack):
    pool = heat.resources(stack)["pool"]
    return pool["resource_status"] == "UPDATE_COMPLETE" and len(heat.resources(heat.nested(stack, "pool")))


async def test_what_heat_issued_stays_until_it_is_replaced(rig, heat):
    resources = {
        "handle": resource("OS::Heat::WaitConditionHandle"),
        "box": server(user_data=attribute("handle", "curl_cli"), user_data_format="SOFTWARE_CONFIG"),
    }
    heat.create(resources)

    plan = await import_stack(rig, "app")

    assert [each.split()[0] for each in plan.warnings] == ["box", "handle"]
    assert "still polls Heat" in plan.warnings[0]
    rig.callback_config = CallbackConfig("http://127.0.0.1:8005")
    assert actions(await rig.up(resources)) == {}
    assert actions(await rig.plan(resources)) == {}
    assert actions(await rig.plan(resources, replace=["handle"])) == {"handle": "replace", "box": "replace"}


async def test_a_swift_handle_keeps_its_url_as_its_reference(rig, heat):
    resources = {"handle": resource("OS::Heat::SwiftSignalHandle")}
    stack = heat.create(resources, sections={"outputs": outputs(url=ref("handle"))})

    assert not (await import_stack(rig, "app")).warnings

    assert await rig.outputs() == heat.outputs(stack)


@pytest.mark.slow
@pytest.mark.parametrize("others", [[], ["notes"]])
async def test_a_swift_handle_s_container_goes_with_it_unless_it_holds_more(rig, heat, others):
    resources = {"handle": resource("OS::Heat::SwiftSignalHandle")}
    stack = heat.create(resources, sections={"outputs": outputs(url=ref("handle"))})
    await import_stack(rig, "app")
    for sender in "12":
        assert (await asyncio.to_thread(requests.put, heat.outputs(stack)["url"], json={"id": sender})).ok
    container, login = heat.outputs(stack)["url"].rpartition("/")[0], {"X-Auth-Token": rig.sandbox.token()}
    for name in others:
        assert (await asyncio.to_thread(requests.put, f"{container}/{name}", "mine", headers=login)).ok
    wait = resource("OS::Heat::SwiftSignal", handle=ref("handle"), count=2, timeout=5)
    await rig.up(resources | {"wait": wait})

    await rig.destroy()

    left = await asyncio.to_thread(requests.get, container, {"format": "json"}, headers=login)
    assert [each["name"] for each in left.json()] == others if others else left.status_code == 404


@pytest.mark.slow
async def test_an_address_association_is_imported_without_giving_its_vpc_a_gateway(rig, heat):
    ends = {"AllocationId": attribute("address", "AllocationId"), "NetworkInterfaceId": ref("nic")}
    resources = network() | {
        "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
        "joined": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "nic": resource("AWS::EC2::NetworkInterface", SubnetId=ref("subnet")),
        "address": resource("AWS::EC2::EIP"),
        "link": resource("AWS::EC2::EIPAssociation", **ends) | {"depends_on": "joined"},
    }
    stack = heat.create(resources, sections={"outputs": outputs(name=attribute("net", "name"))})
    await rig.request("network", "post", "/routers", {"router": {"name": heat.outputs(stack)["name"]}})

    await import_stack(rig, "app")

    assert rig.tap.changes == []


@pytest.mark.parametrize("fate", ["reupload", "retire"])
async def test_an_image_that_has_changed_since_rebuilds_nothing(rig, heat, sandbox, fate):
    image = {"type": "string", "default": "cirros", "constraints": [{"custom_constraint": "glance.image"}]}
    resources = {"box": server(image={"get_param": "image"})}
    heat.create(resources, sections={"parameters": {"image": image}})
    getattr(sandbox, fate)("image", "cirros")

    assert (await import_stack(rig, "app")).warnings == ()

    assert actions(await rig.plan(bundle(resources, parameters={"image": image}), converge=True)) == {}


async def test_a_floating_ip_made_from_a_servers_addresses_keeps_its_port(rig, heat):
    port = attribute("box", "addresses", "private", 0, "port")
    resources = {
        "box": server(),
        "ip": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=port),
    }
    stack = heat.create(resources, sections={"outputs": outputs(port=port)})

    await import_stack(rig, "app")

    assert rig.instance("ip").properties["port_id"] == heat.outputs(stack)["port"] is not None


async def test_parameters_keep_their_types_and_an_external_object_stays(rig, heat, sandbox):
    given = {"words": ["a,b", "c"], "settings": {"on": False}, "number": 2}
    kinds = {"words": "comma_delimited_list", "settings": "json", "number": "number"}
    private = sandbox.inventory()["network"][0]["id"]
    resources = {f"the_{name}": value({"get_param": name}) for name in kinds}
    resources["net"] = {"type": "OS::Neutron::Net", "external_id": private}
    parameters = {name: {"type": kind} for name, kind in kinds.items()}
    heat.create(resources, sections={"parameters": parameters}, parameters=given, timeout_mins=5, tags="a")

    await import_stack(rig, "app")

    assert actions(await rig.plan(bundle(resources, parameters=parameters, values=given))) == {}
    assert actions(await rig.plan(await existing(rig, number=3))) == {"the_number": "update"}
    assert (rig.root().timeout_minutes, rig.root().tags) == (5, ["a"])
    assert actions(await rig.destroy())["net"] == "retain"


async def test_an_import_can_be_undone_and_repeated(rig, heat):
    heat.create({"some": group(1, SECRET), "net": resource("OS::Neutron::Net")})
    await import_stack(rig, "app", name="first")
    ids = heat.resources("/stacks/app/" + rig.root("first").id)
    async with rig.stacks() as stacks:
        for name in ids:
            await stacks.edit("first", lambda engine, name=name: edits.forget(engine, name), lambda _: True)
    await rig.destroy("first")

    await import_stack(rig, "app")

    assert rig.status()["stack_status"] == "ADOPT_COMPLETE"
    assert rig.ids().keys() == {"some", "some/0", "net"}
    assert rig.ids()["net"] == ids["net"]["physical_resource_id"]
