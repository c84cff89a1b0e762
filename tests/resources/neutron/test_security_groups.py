import pytest

from tests.support.neutron import changes_for, failure, foreign, live, neutron, ref

pytestmark = pytest.mark.slow

OPEN = {("egress", None, None, "IPv4"), ("egress", None, None, "IPv6")}


def tcp(number, **keys):
    return {"protocol": "tcp", "port_range_min": number, "port_range_max": number, **keys}


def group(*rules, **properties):
    return {"group": neutron("SecurityGroup", rules=list(rules), **properties)}


def ingress(*numbers):
    return {("ingress", "tcp", number, "IPv4") for number in numbers}


async def rules(rig):
    found = (await live(rig, "security_group", "group"))["security_group_rules"]
    return {
        (rule["direction"], rule["protocol"], rule["port_range_min"], rule["ethertype"]) for rule in found
    }


async def test_any_egress_rule_takes_the_place_of_both_open_ones(any_rig):
    await any_rig.up(group(tcp(443, direction="egress")))
    assert await rules(any_rig) == {("egress", "tcp", 443, "IPv4")}
    await any_rig.up(group(tcp(22)))
    assert await rules(any_rig) == OPEN | ingress(22)
    assert (await live(any_rig, "security_group", "group"))["description"] == ""


async def test_a_declared_rule_that_equals_an_open_one_is_stored_as_it_was_written(any_rig):
    await any_rig.up(group({"direction": "egress", "remote_ip_prefix": "0.0.0.0/0", "description": "out"}))
    [rule] = (await live(any_rig, "security_group", "group"))["security_group_rules"]
    assert (rule["remote_ip_prefix"], rule["description"]) == ("0.0.0.0/0", "out")


async def test_rules_change_one_by_one_and_those_of_others_stay(any_rig):
    rig, extra = any_rig, {"rule": neutron("SecurityGroupRule", security_group=ref("group"), **tcp(25))}
    await rig.up(group(tcp(22), tcp(80)) | extra)
    assert await rig.call("drift") == []
    await foreign(
        rig, "security_group_rule", security_group_id=rig.ids()["group"], direction="ingress", **tcp(53)
    )
    requests = await changes_for(rig, group(tcp(443), tcp(22)) | extra)
    assert [request.method for request in requests] == ["post", "delete"]
    assert await rules(rig) == OPEN | ingress(22, 25, 53, 443)
    await rig.up(group(tcp(443), tcp(22)) | extra, converge=True)
    assert await rules(rig) == OPEN | ingress(22, 25, 443)


async def test_a_refused_rule_leaves_the_old_ones_in_force(any_rig):
    await any_rig.up(group(tcp(22)))
    await failure(any_rig, group(tcp(80, ethertype="IPv6", remote_ip_prefix="10.0.0.0/8")), "group")
    assert await rules(any_rig) == OPEN | ingress(22)


async def test_a_group_is_kept_when_its_refused_rule_is_corrected(any_rig):
    await failure(any_rig, group(tcp(80, ethertype="IPv6", remote_ip_prefix="10.0.0.0/8")), "group")
    made = any_rig.ids()
    await any_rig.up(group(tcp(80)))
    assert any_rig.ids() == made
    assert await rules(any_rig) == OPEN | ingress(80)


async def test_a_rule_that_was_deleted_outside_is_put_back(any_rig):
    rig = any_rig
    await rig.up(group(tcp(22)))
    found = (await live(rig, "security_group", "group"))["security_group_rules"]
    [ssh] = [rule for rule in found if rule["protocol"]]
    await rig.request("network", "delete", f"/security-group-rules/{ssh['id']}")
    await rig.up(group(tcp(22)), converge=True)
    assert await rules(rig) == OPEN | ingress(22)


async def test_a_rule_moves_out_of_its_group_into_a_resource(any_rig):
    await any_rig.up(group(tcp(22), tcp(80)))
    await any_rig.up(
        group(tcp(22)) | {"rule": neutron("SecurityGroupRule", security_group=ref("group"), **tcp(80))}
    )
    assert await rules(any_rig) == OPEN | ingress(22, 80)


async def test_a_rule_that_was_there_before_is_not_taken_for_ours(rig):
    await rig.up(group())
    await foreign(
        rig, "security_group_rule", security_group_id=rig.ids()["group"], direction="ingress", **tcp(22)
    )
    rig.sandbox.inject("drop_before", "network", "POST")
    twin = {"rule": neutron("SecurityGroupRule", security_group=ref("group"), **tcp(22, protocol="6"))}
    assert "already exists" in await failure(rig, group() | twin, "rule")
    await rig.up(group())
    assert await rules(rig) == OPEN | ingress(22)


async def test_a_foreign_port_that_uses_the_group_is_named_and_keeps_its_rules(any_rig):
    rig = any_rig
    await rig.up(group(tcp(22)))
    [private] = (await rig.inventory())["network"]
    planned = await rig.propose(None)
    theirs = await foreign(rig, "port", network_id=private, security_groups=[rig.ids()["group"]])
    async with rig.stacks() as stacks:
        assert f"In use by port {theirs['id']}." in (await stacks.apply(planned, None)).reason
    assert await rules(rig) == OPEN | ingress(22)
