"""A nested stack that is known to match its definition is skipped, and no other."""

import random

import pytest

from setpoint.engine.preflight.proposals import propose
from setpoint.engine.preflight.requests import Request
from setpoint.model.declarations import Declarations, Move
from setpoint.model.problems import InvalidInput
from setpoint.template import limits
from tests.support.losses import ids_of
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import group, resource, value


def child(resources, out="x", **parameters):
    declared = {name: {"type": "string", "default": default} for name, default in parameters.items()}
    return template(resources, parameters=declared, outputs={"out": {"value": out}})


def group_of(file, count, **properties):
    return group(count, resource(file, **properties))


ECHO = child({"v": value({"get_param": "text"})}, {"get_attr": ["v", "value"]}, text="default")
NET = child({"net": resource("OS::Neutron::Net")}, {"get_resource": "net"})


async def skipped(rig, source, **options):
    async with rig.stacks() as stacks:
        proposal = await propose(stacks.context_for(rig.root()), Request(STACK, source, **options))
    return proposal.draft.skipped


async def test_only_the_stacks_that_change_are_planned(rig):
    def source(count, text):
        resources = {
            "g": group_of("echo.yaml", count, text="m%index%"),
            "n": resource("echo.yaml", text=text),
        }
        outputs = {"all": {"value": [{"get_attr": ["g", "out"]}, {"get_attr": ["n", "out"]}]}}
        return bundle(resources, files={"echo.yaml": ECHO}, outputs=outputs)

    await rig.up(source(2, "a"))
    assert await skipped(rig, source(2, "a")) == {"g", "n"}
    assert await skipped(rig, source(2, "b")) == {"g"}
    assert await skipped(rig, source(3, "a")) == {"g/0", "g/1", "n"}
    assert await skipped(rig, source(2, "a"), converge=True) == set()
    assert actions(await rig.up(source(3, "a"))) == {"g": "update", "g/2": "create", "g/2/v": "create"}
    assert await rig.outputs() == {"all": [["m0", "m1", "m2"], "a"]}
    assert await skipped(rig, source(3, "a")) == {"g", "n"}


async def test_a_file_changes_only_the_stacks_that_read_it(rig):
    def source(script):
        files = {"echo.yaml": ECHO, "inner.yaml": child({"v": value({"get_file": "s.sh"})}), "s.sh": script}
        files["outer.yaml"] = child({"inner": resource("inner.yaml")})
        return bundle({"a": resource("echo.yaml"), "b": resource("outer.yaml")}, files=files)

    await rig.up(source("one"))
    assert await skipped(rig, source("two")) == {"a"}
    assert actions(await rig.up(source("two"))) == {"b/inner/v": "update"}
    assert rig.instance("b/inner/v").properties["value"] == "two"


@pytest.mark.parametrize(
    "inside",
    [
        value({"get_attr": ["net", "show"]}),
        value({"yaql": {"expression": "random()", "data": {}}}),
        resource("OS::Neutron::Port", network={"get_resource": "net"}, replacement_policy="REPLACE_ALWAYS"),
    ],
    ids=["a live attribute", "chance", "always replaced"],
)
async def test_a_stack_that_may_change_by_itself_is_never_skipped(rig, inside):
    files = {"inner.yaml": child({"net": resource("OS::Neutron::Net"), "it": inside}), "echo.yaml": ECHO}
    files["outer.yaml"] = child({"inner": resource("inner.yaml"), "calm": resource("echo.yaml")})
    await rig.up(source := bundle({"n": resource("outer.yaml")}, files=files))
    assert await skipped(rig, source) == {"n/calm"}


async def test_what_is_missing_or_to_be_replaced_is_found_inside(rig):
    source = bundle({"g": group_of("net.yaml", 3)}, files={"net.yaml": NET})
    await rig.up(source)
    await rig.request("network", "delete", f"/networks/{rig.ids()['g/0/net']}")
    old = rig.ids()["g/1/net"]
    plan = await rig.up(source, refresh=True, replace=["g/1/net"])
    assert actions(plan) == {"g/0/net": "create", "g/1/net": "replace"}
    assert await ids_of(rig, "network") >= {rig.ids()[f"g/{each}/net"] for each in range(3)}
    assert old not in await ids_of(rig, "network")


@pytest.mark.parametrize("how", ["forget", "move", "move to another stack"])
async def test_a_resource_that_leaves_by_an_edit_is_missed(rig, how):
    source = bundle({"a": resource("net.yaml"), "b": resource("net.yaml")}, files={"net.yaml": NET})
    await rig.up(source)
    if how == "move to another stack":
        declared = Declarations(moves=[Move(STACK, "a/net", "other", "net")])
        await rig.up({"net": resource("OS::Neutron::Net")}, stack="other", declared=declared)
    else:
        await rig.edit(how, "a/net", *["elsewhere"] * (how == "move"))
    assert actions(await rig.plan(source))["a/net"] == "create"
    assert await skipped(rig, source) == {"b"}


@pytest.mark.parametrize("how", ["forget", "move", "move to another stack"])
async def test_no_stored_output_outlasts_the_resource_that_it_came_from(rig, how):
    outputs = {"id": {"value": {"get_attr": ["a", "out"]}}}
    await rig.up(bundle({"a": resource("net.yaml")}, files={"net.yaml": NET}, outputs=outputs))
    if how == "move to another stack":
        declared = Declarations(moves=[Move(STACK, "a/net", "other", "net")])
        await rig.up({"net": resource("OS::Neutron::Net")}, stack="other", declared=declared)
    else:
        await rig.edit(how, "a/net", *["elsewhere"] * (how == "move"))
    async with rig.stacks() as stacks:
        [output] = await stacks.outputs(STACK)
    assert output.value is None
    assert "a/net has not been created" in output.error


async def test_a_name_follows_an_object_that_the_stack_has_begun_to_make(rig):
    await rig.request("network", "post", "/networks", {"network": {"name": "mine"}})
    files = {"port.yaml": child({"port": resource("OS::Neutron::Port", network="mine")})}
    await rig.up(before := bundle({"n": resource("port.yaml")}, files=files))
    assert await skipped(rig, before) == {"n"}
    after = bundle(
        {"n": resource("port.yaml"), "net": resource("OS::Neutron::Net", name="mine")}, files=files
    )
    assert actions(await rig.plan(after)) == {"net": "create", "n/port": "replace"}


async def test_a_misspelt_protection_inside_is_still_refused(rig):
    await rig.up(source := bundle({"n": resource("net.yaml")}, files={"net.yaml": NET}))
    with pytest.raises(InvalidInput, match="protects 'n/nett'"):
        await rig.plan(source, declared=Declarations(protects=["n/nett"]))


async def test_a_skipped_stack_counts_towards_the_limit(rig):
    def source(**more):
        return bundle({"a": resource("three.yaml"), "size": value(3), **more}, files=files)

    files = {"three.yaml": child({name: value(name) for name in "xyz"}), "echo.yaml": ECHO}
    await rig.up(source())
    more = group_of("OS::Heat::None", {"get_attr": ["size", "value"]}) | {"depends_on": "a"}
    with limits.enforcing(limits.Limits(resources=8)), pytest.raises(InvalidInput, match="limit of 8"):
        await rig.plan(source(more=more))


async def test_a_stored_output_that_repeats_a_new_secret_is_masked(rig):
    def source(**more):
        resources = {"n": resource("out.yaml"), **more}
        parameters = {"password": {"type": "string", "hidden": True, "default": "correct-horse"}}
        files = {"out.yaml": child({"v": value("correct-horse")}, {"get_attr": ["v", "value"]})}
        return bundle(resources, files=files, parameters=parameters if more else {})

    await rig.up(source())
    plan = await rig.plan(source(user=value({"get_attr": ["n", "out"]})))
    assert actions(plan) == {"user": "create"}
    assert "correct-horse" not in repr(plan)


async def test_a_stack_that_is_left_out_keeps_its_outputs(rig):
    def source(text):
        return bundle(
            {name: resource("plain.yaml") for name in "ab"},
            files={
                "plain.yaml": child({"v": value({"get_param": "text"})}, {"get_param": "text"}, text=text)
            },
            outputs={name: {"value": {"get_attr": [name, "out"]}} for name in "ab"},
        )

    await rig.up(source("red"))
    await rig.up(source("blue"), targets=["a"])
    assert await rig.outputs() == {"a": "blue", "b": "red"}


def drawn(state):
    """A tree of nested stacks, all of whose values come from `state`."""
    leaf = child(
        {
            "v": value([{"get_param": "text"}, {"get_param": "site"}, {"get_file": "s.sh"}, state["leaf"]]),
            "m": value({"resource_facade": "metadata"}) | {"deletion_policy": state["policy"]},
        },
        {"list_join": ["/", {"get_attr": ["v", "value"]}]},
        text="",
        site="",
    )
    middle = child(
        {
            "g": group_of("My::Leaf", state["count"], text=f"{state['member']}%index%"),
            "one": resource("leaf.yaml", text={"get_param": "text"}) | {"metadata": {"m": state["metadata"]}},
        },
        [{"get_attr": ["g", "out"]}, {"get_attr": ["one", "out"]}],
        text="",
    )
    resources = {
        "first": resource("leaf.yaml", text=state["first"]),
        "second": resource("middle.yaml", text={"get_attr": ["first", "out"]}),
        "third": resource("middle.yaml", text={"get_param": "given"}),
    }
    resources["third"] |= {"depends_on": state["after"]}
    files = {"leaf.yaml": leaf, "middle.yaml": middle, "echo.yaml": ECHO, "s.sh": state["script"]}
    environment = {"parameter_defaults": {"site": state["site"]}}
    environment["resource_registry"] = {"My::Leaf": state["type"]}
    return bundle(
        resources,
        files=files,
        environment=environment,
        parameters={"given": {"type": "string", "default": state["given"], "hidden": state["hidden"]}},
        outputs={name: {"value": {"get_attr": [name, "out"]}} for name in resources},
    )


CHOICES = dict.fromkeys(["leaf", "member", "metadata", "first", "script", "site"], ("a", "b")) | {
    "given": ("given-one", "given-two"),
    "hidden": (False, True),
    "count": (2, 1, 3, 0),
    "policy": ("Delete", "Retain"),
    "type": ("leaf.yaml", "echo.yaml"),
    "after": ("first", "second"),
}


def recorded(rig, stack):
    stored = rig.store.read_stack(rig.root(stack))
    names = {each.id: each.name for each in stored.instances}
    return sorted(
        repr(
            [
                i.name,
                i.properties,
                i.masked,
                i.metadata,
                i.deletion_policy,
                sorted(map(names.get, i.requires)),
            ]
        )
        for i in stored.instances
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 3))])
async def test_skipping_gives_what_visiting_every_stack_gives(rig, seed):
    chance, state, skips = random.Random(seed), {key: each[0] for key, each in CHOICES.items()}, 0
    for key in ["leaf", *chance.sample(list(CHOICES), 4 if seed == 0 else len(CHOICES))]:
        state[key] = chance.choice([each for each in CHOICES[key] if each != state[key]])
        source = drawn(state)
        skips += len(await skipped(rig, source)) if rig.store.roots(name=STACK) else 0
        plan, whole = await rig.up(source), await rig.up(source, stack="whole", converge=True)
        assert (actions(plan), plan.outputs) == (actions(whole), whole.outputs), key
        assert recorded(rig, STACK) == recorded(rig, "whole"), key
        async with rig.stacks() as stacks:
            assert await stacks.outputs(STACK) == await stacks.outputs("whole"), key
    assert skips
