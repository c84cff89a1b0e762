"""What a plan says of links and public addresses: what is lost, what is cut, and what goes with an object."""

import pytest

from tests.support.links import HTTPS, KINDS
from tests.support.neutron import foreign, live, neutron, port, ref, routed
from tests.support.servers import change_of, resource


@pytest.fixture
def private_network():
    return False


def effects(plan):
    return {(change.data_loss, change.disruption) for change in plan.changes} - {(False, None)}


def cascade(plan, name):
    return {each.noun for each in change_of(plan, name).cascade}


@pytest.mark.parametrize(("name", "loses"), [("gateway", True), ("association", False), ("route", False)])
@pytest.mark.slow
async def test_a_link_that_goes_cuts_traffic_and_one_that_moves_does_not(rig, name, loses):
    kind = KINDS[name]
    await rig.up(kind.ends)
    forms = [kind.declared("link"), kind.declared("renamed"), kind.in_property(), kind.declared("link")]
    for form in forms:
        assert effects(await rig.up(form)) == set()
        assert effects(await rig.plan(kind.ends)) == {(loses, "network")}


async def test_a_gateway_that_was_there_before_is_not_said_to_go(rig):
    kind = KINDS["gateway"]
    await rig.up(kind.ends)
    await kind.by_hand(rig, rig.ids())
    await rig.up(kind.declared("link"))
    assert effects(await rig.plan(kind.ends)) == set()


@pytest.mark.parametrize(
    "it",
    [
        neutron("FloatingIP", floating_network="public"),
        resource("Nova::FloatingIP"),
        {"type": "AWS::EC2::EIP"},
        neutron("Router", external_gateway_info={"network": "public"}),
    ],
)
async def test_a_public_address_is_data(rig, it):
    await rig.up({"it": it})
    for plan in (await rig.plan(None), await rig.plan({"it": it}, replace=["it"])):
        assert "public address" in change_of(plan, "it").loses
        assert change_of(plan, "it").disruption == "network"


async def test_a_groups_rules_are_named_and_somebody_elses_that_refers_to_it_blocks(any_rig):
    peer = neutron(
        "SecurityGroup", rules=[{"remote_mode": "remote_group_id", "remote_group_id": ref("group")}]
    )
    await any_rig.up({"group": neutron("SecurityGroup", rules=[HTTPS]), "peer": peer})
    plan, own = (
        await any_rig.plan(None),
        (await live(any_rig, "security_group", "group"))["security_group_rules"],
    )
    assert not plan.blockers
    assert {each.id for each in change_of(plan, "group").cascade} > {rule["id"] for rule in own}

    theirs = await foreign(any_rig, "security_group", name="theirs")
    ends = {"security_group_id": theirs["id"], "remote_group_id": any_rig.ids()["group"]}
    rule = await foreign(any_rig, "security_group_rule", direction="ingress", **ends)
    [blocker] = (await any_rig.plan(None)).blockers
    assert rule["id"] in blocker


async def test_a_forwarding_that_was_made_by_hand_is_named(any_rig):
    await any_rig.up(
        routed() | {"port": port("10.1.0.5"), "address": neutron("FloatingIP", floating_network="public")}
    )
    ids = any_rig.ids()
    ends = {"internal_port_id": ids["port"], "internal_ip_address": "10.1.0.5"}
    body = {"port_forwarding": {**ends, "internal_port": 22, "external_port": 22, "protocol": "tcp"}}
    made = await any_rig.request("network", "post", f"/floatingips/{ids['address']}/port_forwardings", body)
    named = change_of(await any_rig.plan(None), "address").cascade
    assert [each.id for each in named] == [made["port_forwarding"]["id"]]


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("grant", "user"),
        ("grant", "project"),
        ("association", "address"),
        ("association", "port"),
        ("gateway", "router"),
        ("qos", "specs"),
        ("qos", "type"),
    ],
)
@pytest.mark.slow
async def test_a_link_that_another_stack_declares_keeps_its_end_from_being_deleted(rig, name, end):
    kind = KINDS[name]
    rig.config = rig.sandbox.cloud_config("admin" if kind.admin else "demo")
    await rig.up(kind.ends)
    await rig.up({"link": kind.resource(rig.ids().get)}, stack="other")
    assert any(each.startswith(f"{end}:") for each in (await rig.plan(None)).blockers)
    await rig.destroy("other")
    await rig.destroy()


async def test_a_replaced_floating_ip_takes_its_association_along(rig):
    stack = KINDS["association"].declared("link")
    await rig.up(stack)
    await rig.up(stack, replace=["address"])
    assert (await live(rig, "floatingip", "address"))["port_id"] == rig.ids()["port"]


async def test_rules_and_encryption_that_were_added_by_hand_are_named(rig):
    rig.config = rig.sandbox.cloud_config("admin")
    await rig.up(
        {
            "policy": neutron("QoSPolicy"),
            "label": neutron("MeteringLabel"),
            "type": resource("Cinder::VolumeType", name="it"),
        }
    )
    ids = rig.ids()
    limit = {"bandwidth_limit_rule": {"max_kbps": 9}}
    await rig.request("network", "post", f"/qos/policies/{ids['policy']}/bandwidth_limit_rules", limit)
    rule = {"metering_label_id": ids["label"], "remote_ip_prefix": "10.0.0.0/8", "direction": "ingress"}
    await rig.request("network", "post", "/metering/metering-label-rules", {"metering_label_rule": rule})
    encryption = {"encryption": {"provider": "luks", "control_location": "front-end"}}
    await rig.request("volume", "post", f"/types/{ids['type']}/encryption", encryption)
    plan = await rig.destroy()
    assert [cascade(plan, name) for name in ("policy", "label", "type")] == [
        {"rule"},
        {"metering rule"},
        {"encryption"},
    ]


@pytest.mark.parametrize(("kind", "noun"), [("Net", "network"), ("SecurityGroup", "security_group")])
async def test_another_stacks_rbac_policy_keeps_what_it_shares(any_rig, kind, noun):
    await any_rig.up({"shared": neutron(kind)})
    ends = {"object_type": noun, "object_id": any_rig.ids()["shared"], "target_tenant": "f" * 32}
    await any_rig.up({"policy": neutron("RBACPolicy", action="access_as_shared", **ends)}, stack="other")
    [blocker] = (await any_rig.plan(None)).blockers
    assert "policy of stack other" in blocker
    await any_rig.destroy("other")
