"""What the scenarios leave out. The sandbox has no Manila, so all but the first need the lab's."""

import pytest

from setpoint.cloud.connect import connect
from setpoint.model.problems import InvalidInput
from tests.support.capturing import capture, text_of, with_new_state
from tests.support.command import Command
from tests.support.extra_services import needing
from tests.support.lab import lab_config
from tests.support.rig import bundle, template
from tests.support.samples import network, ref, resource, volume

OFFICE = {"access_type": "ip", "access_to": "192.0.2.0/24"}


def share(**properties):
    return resource("OS::Manila::Share", **{"share_protocol": "NFS", "size": 1} | properties)


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def manila(lab_rig):
    async with needing(lab_rig, "shared-file-system") as api:
        yield api


@pytest.mark.slow
def test_the_sandbox_names_the_service_that_it_lacks_and_makes_nothing(tmp_path):
    setpoint = Command(tmp_path)
    path = setpoint.write("main.yaml", template({"disk": volume(), "files": share(share_type="gold")}))
    refused = setpoint("up", "app", "-t", path, "--sandbox", "--yes", status=1)
    assert "needs the shared-file-system service, which the sandbox does not have" in refused.stderr
    assert setpoint.json("list", "--sandbox") == []


@pytest.mark.lab
async def test_a_share_with_a_server_of_its_own_is_mounted_and_then_goes_with_its_subnet(lab_rig, manila):
    before = await lab_rig.census()
    resources = network() | {
        "served": resource("OS::Manila::ShareNetwork", neutron_subnet=ref("subnet")),
        "files": share(share_type="with-servers", share_network=ref("served")),
    }
    outputs = {
        "paths": {"value": {"get_attr": ["files", "export_locations"]}},
        "cidr": {"value": {"get_attr": ["served", "cidr"]}},
    }
    await lab_rig.up(bundle(resources, outputs=outputs))
    shown = await lab_rig.outputs()
    assert shown["cidr"] == "10.9.0.0/24"
    assert [path[:7] for path in shown["paths"]] == ["10.9.0."] * 2

    plan = await lab_rig.destroy()
    assert {change.resource: change.loses for change in plan.changes if change.loses} == {
        "files": "the share's files"
    }
    assert await lab_rig.census() == before


@pytest.mark.lab
async def test_a_subnet_of_another_network_is_refused(lab_rig, manila):
    await lab_rig.up(network())
    served = resource("OS::Manila::ShareNetwork", neutron_network="public", neutron_subnet=ref("subnet"))
    with pytest.raises(InvalidInput, match="is not on the neutron_network"):
        await lab_rig.plan(network() | {"served": served})


@pytest.mark.lab
async def test_a_rule_added_by_hand_stays_and_one_that_fails_is_reported(lab_rig, manila):
    await lab_rig.up({"files": share(access_rules=[OFFICE])})
    files = lab_rig.ids()["files"]
    by_hand = {"access_type": "ip", "access_to": "198.51.100.7"}
    await manila.post(f"/shares/{files}/action", {"allow_access": by_hand}, version="2.45")

    [change] = (await lab_rig.up({"files": share()})).changes
    assert change.disruption == "network"
    rules = await manila.listing("/share-access-rules", "access_list", {"share_id": files}, version="2.45")
    assert [each["access_to"] for each in rules] == ["198.51.100.7"]

    not_for_nfs = {"access_type": "user", "access_to": "alice"}
    assert not (await lab_rig.attempt({"files": share(access_rules=[not_for_nfs])})).succeeded
    assert "could not give the access of user alice" in lab_rig.resources()["files"]["resource_status_reason"]
    await lab_rig.up({"files": share(access_rules=[OFFICE])})
    assert lab_rig.ids()["files"] == files


@pytest.mark.lab
async def test_a_snapshot_keeps_its_share_and_starts_another(lab_rig, manila):
    await lab_rig.up({"files": share()})
    asked = {"snapshot": {"share_id": lab_rig.ids()["files"], "name": "monday"}}
    path = f"/snapshots/{(await manila.post('/snapshots', asked))['snapshot']['id']}"

    async def status():
        return (await manila.get_or_none(path) or {}).get("snapshot", {}).get("status")

    await lab_rig.eventually(status, "available")
    await lab_rig.up({"files": share(), "copy": share(snapshot="monday")})
    [blocker] = (await lab_rig.plan(None)).blockers
    assert blocker.startswith(f"files: It cannot be deleted while it has snapshot {path.rpartition('/')[2]},")
    await manila.delete(path)
    await lab_rig.eventually(status, None)


@pytest.mark.lab
async def test_a_share_in_error_is_not_replaced(lab_rig, manila):
    await lab_rig.up({"files": share()})
    await as_admin(f"/shares/{lab_rig.ids()['files']}/action", {"reset_status": {"status": "error"}})
    assert [each.status for each in await lab_rig.call("drift")] == ["broken"]
    assert not (await lab_rig.plan({"files": share()}, converge=True)).changes


@pytest.mark.lab
async def test_a_share_in_the_recycle_bin_is_reported_and_kept(lab_rig, manila):
    await lab_rig.up({"files": share()})
    files = lab_rig.ids()["files"]
    await manila.post(f"/shares/{files}/action", {"soft_delete": None}, version="2.69")
    due = (await manila.get(f"/shares/{files}", version="2.69"))["share"]["scheduled_to_be_deleted_at"]

    plan = await lab_rig.plan({"files": share()}, refresh=True, converge=True)
    [drift] = plan.drift
    assert (plan.changes, drift.status, drift.repair, drift.loses) == ((), "broken", None, None)
    assert f"recycle bin, and will be deleted with its files on {due[:10]}" in drift.reason
    assert f"openstack share restore {files}" in drift.advice

    await manila.post(f"/shares/{files}/action", {"restore": None}, version="2.69")
    assert await lab_rig.call("drift") == []


@pytest.mark.lab
async def test_no_change_of_size_costs_the_share(lab_rig, manila):
    await lab_rig.up({"files": share()})
    path = f"/shares/{lab_rig.ids()['files']}"

    async def size():
        live = (await manila.get(path))["share"]
        return live["status"] == "available" and live["size"]

    for action, declared, actual in (("extend", 1, 3), ("shrink", 3, 2)):
        await manila.post(f"{path}/action", {action: {"new_size": actual}}, version="2.45")
        await lab_rig.eventually(size, actual)
        [drift] = await lab_rig.call("drift")
        assert [(d.property, d.declared, d.actual) for d in drift.differences] == [("size", declared, actual)]
        plan = await lab_rig.plan({"files": share(size=declared)}, converge=True)
        assert [each.action for each in plan.changes] == ([] if action == "extend" else ["update"])
        lab_rig.tap.requests.clear()
        [change] = (await lab_rig.up({"files": share(size=actual)}, refresh=True)).changes
        assert (change.overwrites, lab_rig.tap.changes) == ((), [])

    await lab_rig.up({"files": share(size=4)})
    assert await size() == 4
    with pytest.raises(InvalidInput, match="cannot shrink"):
        await lab_rig.plan({"files": share(size=3)})


@pytest.mark.lab
async def test_a_rule_added_by_hand_is_drift_if_the_template_gives_rules(lab_rig, manila):
    resources = {"files": share(access_rules=[OFFICE]), "open": share()}
    await lab_rig.up(resources)
    everyone = {"access_type": "ip", "access_to": "0.0.0.0/0", "access_level": "rw"}
    for each in lab_rig.ids().values():
        await manila.post(f"/shares/{each}/action", {"allow_access": everyone}, version="2.45")
    [drift] = await lab_rig.call("drift")
    assert (drift.resource, drift.differences[0].actual[1:]) == ("files", [everyone])

    [change] = (await lab_rig.plan(resources | {"files": share()}, refresh=True)).changes
    assert change.overwrites == ()
    await lab_rig.up(resources, converge=True)
    query = {"share_id": lab_rig.ids()["files"]}
    rules = await manila.listing("/share-access-rules", "access_list", query, version="2.45")
    assert [each["access_to"] for each in rules] == [OFFICE["access_to"]]


async def as_admin(path, body):
    async with connect(config=lab_config("admin")) as admin:
        await admin.service("shared-file-system").post(path, body, version="2.45")


@pytest.mark.lab
async def test_a_password_is_sent_and_never_shown(lab_rig, manila, tmp_path):
    ldap = resource("OS::Manila::SecurityService", type="ldap", user="joiner", password="correct-horse")
    plan = await lab_rig.up(
        bundle({"ldap": ldap}, outputs={"all": {"value": {"get_attr": ["ldap", "show"]}}})
    )
    live = await manila.get(f"/security-services/{lab_rig.ids()['ldap']}")
    assert live["security_service"]["password"] == "correct-horse"
    with (rig := with_new_state(lab_rig, tmp_path / "new")).store:
        captured = text_of(await capture(rig, dry_run=True))
    assert "joiner" in captured
    assert "correct-horse" not in repr([plan, await lab_rig.outputs(), lab_rig.events(), captured])
