"""What plans say, and that applying touches nothing else."""

import json

import pytest

from setpoint.engine.views.plans import plan_report
from setpoint.model.problems import InvalidInput
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, server, value, volume


async def test_planning_changes_and_stores_nothing(rig):
    plan = await rig.plan(network() | {"server": server()})
    assert actions(plan) == {"net": "create", "subnet": "create", "server": "create"}
    assert (rig.tap.changes, rig.store.roots()) == ([], [])


async def test_an_unchanged_stack_needs_no_request_and_growing_it_no_more_than_a_small_one(rig):
    async def requests_for(source):
        rig.tap.requests.clear()
        await rig.up(source)
        return len(rig.tap.requests)

    def stack(count):
        return network() | {"ports": group(count, port())}

    await rig.up(stack(1))
    small = await requests_for(stack(2))
    await rig.up(stack(30))
    assert await requests_for(stack(30)) == 0
    assert await requests_for(stack(31)) == small


@pytest.mark.parametrize("kind", ["image", "flavor"])
@pytest.mark.parametrize("event", ["retire", "reupload", "rename"])
async def test_what_happens_to_an_image_or_flavor_changes_nothing_that_runs(rig, kind, event):
    name = {"image": "cirros", "flavor": "m1.tiny"}[kind]
    constraint = {"custom_constraint": "glance.image" if kind == "image" else "nova.flavor"}
    parameters = {"named": {"type": "string", "default": name, "constraints": [constraint]}}

    def stack(**extra):
        return bundle({"server": server(**{kind: {"get_param": "named"}}, **extra)}, parameters=parameters)

    await rig.up(stack())
    getattr(rig.sandbox, event)(kind, name, *(["other"] if event == "rename" else []))
    assert actions(await rig.plan(stack(), converge=True)) == {}
    [change] = (await rig.up(stack(name="renamed"))).changes
    assert [difference.property for difference in change.differences] == ["name"]


async def test_new_text_for_the_same_id_is_no_change(rig):
    await rig.up({"server": server()})
    assert actions(await rig.up({"server": server(flavor="1")})) == {}


async def test_a_replacement_whose_image_is_gone_is_refused_before_anything_is_destroyed(rig):
    await rig.up({"server": server()})
    rig.sandbox.retire("image", "cirros")
    with pytest.raises(InvalidInput, match="cirros") as refused:
        await rig.plan({"server": server(config_drive=True)})
    assert refused.value.problems[0].position.file == "file:///main.yaml"


async def test_a_name_may_be_of_something_that_the_same_stack_makes(rig):
    firewall = resource("OS::Neutron::SecurityGroup", name="web")
    await rig.up(network() | {"firewall": firewall, "port": port(security_groups=["web"])})
    assert (await rig.inventory())["port"][rig.ids()["port"]]["security_groups"] == [rig.ids()["firewall"]]


async def test_the_plan_warns_of_a_quota(rig):
    rig.sandbox.set_quota("compute.cores", 2)
    plan = await rig.plan({"servers": group(3, server())})
    assert plan.warnings == ("This needs 3 more of the quota compute.cores, and only 2 remain.",)


async def test_a_saved_plan_is_applied_exactly_or_refused(rig, tmp_path):
    saved = tmp_path / "plan.json"
    async with rig.stacks() as stacks:
        stacks.save_plan(await rig.propose({"server": server()}), saved)
    rig.sandbox.reupload("image", "cirros")
    with pytest.raises(InvalidInput, match="stale"):
        await rig.call("load_plan", saved)

    async with rig.stacks() as stacks:
        stacks.save_plan(await rig.propose({"server": server()}), saved)
        assert (await stacks.apply(await stacks.load_plan(STACK, saved))).succeeded
        with pytest.raises(InvalidInput, match="stale"):
            await stacks.load_plan(STACK, saved)
        with pytest.raises(InvalidInput, match="is a plan for stack test"):
            await stacks.load_plan("other", saved)


async def test_secrets_reach_no_plan_event_error_or_file(rig):
    def stack(password):
        inner = template(
            {"net": resource("OS::Neutron::Net"), "port": port(mac_address={"get_param": "given"})},
            parameters={"given": {"type": "string"}},
        )
        resources = {
            "random": resource("OS::Heat::RandomString"),
            "note": value(
                {"list_join": ["-", [{"get_param": "password"}, {"get_attr": ["random", "value"]}]]}
            ),
            "server": server(metadata={"note": {"get_attr": ["note", "value"]}}),
            "inner": resource("inner.yaml", given={"get_param": "password"}),
        }
        return bundle(
            resources,
            files={"inner.yaml": inner},
            parameters={"password": {"type": "string", "hidden": True}},
            values={"password": password},
            outputs={"random": {"value": {"get_attr": ["random", "value"]}}},
        )

    valid, refused_by_the_cloud = "fa:16:3e:12:34:56", "00:00:00:00:00:00"
    await rig.up(stack(valid))
    generated = (await rig.outputs())["random"]
    result = await rig.attempt(stack(refused_by_the_cloud))

    assert not result.succeeded
    shown = json.dumps(
        [plan_report(rig.last_plan), rig.events(), rig.resources(), rig.status(), result.failures]
    )
    stored = b"".join(path.read_bytes() for path in rig.state.parent.glob("state.db*") if path.is_file())
    for secret in (valid, refused_by_the_cloud, generated):
        assert secret not in shown
        assert secret.encode() not in stored


async def test_an_immutable_parameter_cannot_change(rig):
    def stack(zone):
        return bundle({}, parameters={"zone": {"type": "string", "immutable": True}}, values={"zone": zone})

    await rig.up(stack("a"))
    with pytest.raises(InvalidInput, match="'zone' is immutable"):
        await rig.plan(stack("b"))


async def test_members_that_depend_on_an_unknown_are_planned_for_the_worst(rig):
    def stack(seed):
        salted = resource(
            "OS::Heat::RandomString",
            salt=seed,
            length=1,
            character_classes=[],
            character_sequences=[{"sequence": seed}],
        )
        return {"count": salted, "disks": group({"get_attr": ["count", "value"]}, volume())}

    await rig.up(stack("2"))
    kept = rig.ids()["disks/0"]
    plan = await rig.up(stack("1"))
    assert [(c.resource, c.subtree, c.data_loss) for c in plan.changes if c.resource != "count"] == [
        ("disks", True, True)
    ]
    assert list((await rig.inventory())["volume"]) == [kept]


async def test_a_port_in_a_nested_stack_waits_for_the_subnet_beside_it(rig):
    stack = network() | {"ports": group(2, port())}
    stack["subnet"]["depends_on"] = "slow"
    await rig.up(stack | {"slow": server()})
    ports = (await rig.inventory())["port"]
    assert all(ports[rig.ids()[f"ports/{index}"]]["fixed_ips"] for index in range(2))


async def test_a_floating_ip_in_a_nested_stack_waits_for_the_router_interface(any_rig):
    address = resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port"))
    stack = network() | {
        "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
        "slow": server(),
        "link": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "port": port(),
        "addresses": group(1, address),
    }
    stack["link"]["depends_on"] = "slow"
    before = await any_rig.census()
    await any_rig.up(stack)
    await any_rig.destroy()
    assert await any_rig.census() == before
