"""Records that are damaged, unusual or old, and the credentials that Heat issued."""

import asyncio
import contextlib
import json
import threading
import time
import uuid

import pytest
import requests

from setpoint.model.problems import InvalidInput
from setpoint.service.context import open_context
from setpoint.service.settings import Settings
from setpoint.service.takeover.config import read_config
from setpoint.service.takeover.database import HeatDatabase
from setpoint.service.takeover.run import SiteTakeover
from tests.support.api import api_in_thread, sandbox_client, wait_for
from tests.support.command import Command
from tests.support.guests import outputs, ref, resource
from tests.support.heat_database import encrypted, now
from tests.support.rig import STACK, actions, bundle
from tests.support.states import migrated_state

DISK = resource("OS::Cinder::Volume", size=1)
HIDDEN = {"password": {"type": "string", "hidden": True}}


async def take_over(heat, user="admin", dry_run=False):
    """The report on each stack, by name."""
    folder, config = heat.path.parent, read_config([heat.config])
    migrated_state(folder)
    context = await open_context(Settings(state=str(folder / "state.db")), heat.sandbox.cloud_config(user))
    with (
        context.store,
        contextlib.closing(HeatDatabase(config.database_url, config.encryption_key)) as database,
    ):
        site = SiteTakeover(context, config, database, dry_run=dry_run)
        reports = await site.run(await site.prepare((), print), (), print)
    return {each.stack_name: each for each in reports}


def results(reports):
    return {name: each.result for name, each in reports.items()}


async def test_a_stack_that_cannot_move_is_named_and_holds_up_no_other(heat, rig, sandbox):
    heat.network_stack("sound")
    heat.stack("foreign", heat.template({"queue": {"type": "OS::Sahara::Unheard"}}))
    heat.stack("damaged", heat.add("raw_template", template="{not json"))
    heat.stack("hollow", 4711)
    heat.resource(heat.network_stack("rekeyed"), "extra", "x", {}, secrets={"value": "x"})
    heat.connection.execute(
        "UPDATE resource_data SET value = 'gAAAA' WHERE rowid = (SELECT max(rowid) FROM resource_data)"
    )
    await rig.up({"v": resource("Value", value=1)}, stack="namesake")
    heat.network_stack("namesake")
    sandbox.requests.clear()
    before = heat.path.read_bytes()

    assert results(await take_over(heat, dry_run=True))["sound"] == "ready" and len(rig.store.roots()) == 1
    reports = await take_over(heat)

    assert [root.name for root in rig.store.roots()] == ["sound", "namesake"]
    causes = {
        "foreign": "Unheard",
        "damaged": "not JSON",
        "hollow": "lacks",
        "rekeyed": "decrypt",
        "namesake": "another",
    }
    assert all(cause in reports[name].problems[0] for name, cause in causes.items()), reports
    assert {each.path for each in sandbox.requests if each.method != "GET"} == {"/auth/tokens"}
    assert heat.path.read_bytes() == before


@pytest.mark.slow
def test_the_command_refuses_a_wrong_key_password_and_schema(heat, admin, sandbox):
    heat.network_stack("web")
    words = ("admin", "takeover", "--yes", "--heat-config", heat.config)
    heat.write_config(key="another key, which is just as long")
    assert "web (" in (said := admin(*words, status=1).stdout) and "does not decrypt" in said
    heat.write_config(password="stale-password")
    assert "password of Heat's trustee" in (said := admin(*words, status=1).stderr) and "stale" not in said
    heat.connection.execute("UPDATE alembic_version SET version_num = 'abc123'")
    assert "unknown schema abc123" in admin(*words, status=2).stderr
    assert admin.json("list") == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("\n", "\r\n\r\n") + "# café\r\n", None),
        (lambda text: f"\ufeff{text}", "heat.conf:1: It begins with a byte order mark"),
        (lambda text: f"{text}hunter2\n", "heat.conf:10: This is no valid line"),
        (lambda text: f"{text}password = $hunter2\n", "unknown option"),
        (lambda text: text.replace("[database]", "[other]"), "no `connection`"),
    ],
)
def test_a_configuration_as_it_is_saved(heat, change, cause):
    clean = read_config([heat.config])
    heat.config.write_bytes(change(heat.config.read_text()).encode())
    if cause is None:
        assert read_config([heat.config]) == clean
        return
    with pytest.raises(InvalidInput, match=cause) as refusal:
        read_config([heat.config])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
async def test_an_engine_that_reports_is_refused_and_a_silent_one_waited_out(heat, rig):
    heat.network_stack("web")
    heat.add("service", host="ctl1", report_interval=2, created_at=now())

    def report():
        with contextlib.closing(type(heat.connection)(heat.path, isolation_level=None)) as connection:
            while not refused.wait(0.2):
                connection.execute("UPDATE service SET updated_at = ?", [now()])

    refused = threading.Event()
    (engine := threading.Thread(target=report)).start()
    try:
        with pytest.raises(Exception, match="running on ctl1"):
            await take_over(heat)
    finally:
        refused.set()
        engine.join()
    assert rig.store.roots() == []
    assert results(await take_over(heat)) == {"web": "taken over"}


@pytest.mark.parametrize("legacy", [False, True])
async def test_what_a_failed_update_left_keeps_its_policy_its_values_and_its_secrets(
    heat, rig, sandbox, legacy
):
    named = resource("OS::Cinder::Volume", size=1, name={"get_param": "password"})
    environment = {
        "parameters": {"password": encrypted("sesame 4711")},
        "encrypted_param_names": ["password"],
    }
    kept = {"kept": DISK | {"deletion_policy": {"get_param": "policy"}}}
    parameters = HIDDEN | {"policy": {"type": "string", "default": "Retain"}}
    wanted = {"late": named | {"properties": named["properties"] | {"size": 2}}}
    old = heat.template(kept | {"late": named, "dropped": DISK}, environment, parameters=parameters)
    new = heat.template(wanted, environment, parameters=HIDDEN)
    if legacy:  # Its template is patched as each resource is reached, and what is leaving is in a backup.
        stack = heat.stack(
            STACK,
            heat.template({"late": named}, environment, parameters=HIDDEN),
            "UPDATE_FAILED",
            convergence=0,
        )
        leaving, tied = heat.stack(f"{STACK}*", old, owner_id=stack, backup=1), {}
    else:
        stack = leaving = heat.stack(STACK, new, "UPDATE_IN_PROGRESS", prev_raw_template_id=old)
        tied = {"current_template_id": old}
    disks = {name: heat.volume() for name in ("late", "kept", "dropped")}
    heat.resource(stack, "late", disks["late"], {"size": 1, "name": "sesame 4711"}, **tied)
    for name in ("kept", "dropped"):
        heat.resource(leaving, name, disks[name], {"size": 1}, **tied)
    sandbox.settle()

    assert results(await take_over(heat)) == {STACK: "taken over"}

    assert (rig.status()["stack_status"], rig.ids()) == ("UPDATE_FAILED", disks)
    plan = await rig.up(bundle(wanted, parameters=HIDDEN, values={"password": "sesame 4711"}))
    assert actions(plan) == {"late": "update", "kept": "retain", "dropped": "delete"}
    assert "sesame" not in repr(plan)
    assert {each["id"] for each in sandbox.inventory()["volume"]} == {disks["late"], disks["kept"]}


async def test_a_member_that_was_changed_by_itself_is_not_taken_for_what_its_group_says(heat, rig):
    group = {"count": 1, "resource_def": resource("OS::Cinder::Volume", size=1, name="old")}
    stack = heat.stack(STACK, heat.template({"disks": resource("ResourceGroup", **group)}))
    changed = resource("OS::Cinder::Volume", size=1, name="new")
    ended = {
        "resource_name": "disks",
        "resource_type": "group",
        "resource_action": "CREATE",
        "resource_status": "COMPLETE",
    }
    heat.add("event", uuid=str(uuid.uuid4()), stack_id=stack, created_at=now(), **ended)
    inner = heat.stack(
        "inner", heat.template({"0": changed}), "UPDATE_COMPLETE", owner_id=stack, updated_at=now()
    )
    heat.resource(stack, "disks", inner, group)
    heat.resource(inner, "0", heat.volume(), changed["properties"], "UPDATE_COMPLETE")

    assert "would update disks/0" in (await take_over(heat))[STACK].warnings[-1]
    assert rig.instance("disks/0").properties["name"] == "new"


async def test_a_repeat_reads_again_only_what_heat_alone_has_changed(heat, rig):
    stacks = {name: heat.network_stack(name) for name in ("same", "theirs", "ours", "both", "deleted")}
    await take_over(heat)
    for name in ("ours", "both"):
        await rig.up({"net": resource("OS::Neutron::Net", name="renamed")}, stack=name)
    await rig.destroy("deleted")
    rig.store.upkeep.purge_stacks(time.time() + 1)
    for name in ("theirs", "both"):
        heat.check(stacks[name])

    reports = results(await take_over(heat))

    assert reports == dict.fromkeys(stacks, "already here") | {"theirs": "taken over", "both": "refused"}
    assert {root.name: root.state for root in rig.store.roots(living=True)} == {
        "same": "CREATE_COMPLETE",
        "theirs": "CHECK_COMPLETE",
        "ours": "UPDATE_COMPLETE",
        "both": "UPDATE_COMPLETE",
    }


@pytest.mark.slow
def test_an_old_alarm_url_scales_its_group_and_opens_nothing_else(heat, sandbox, tmp_path):
    grow = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    sized = {"min_size": 0, "max_size": 9, "resource": resource("RandomString")}
    resources = {
        "pool": resource("AutoScalingGroup", **sized),
        **{
            name: resource("ScalingPolicy", auto_scaling_group_id=ref("pool"), **grow)
            for name in ("grow", "other")
        },
    }
    stack = heat.stack(
        "app", heat.template(resources, outputs=outputs(url="grow.alarm_url", size="pool.current_size"))
    )
    pool = heat.stack("app-pool-abcdefghijkl", heat.template({}), owner_id=stack)
    heat.resource(stack, "pool", pool, sized)
    for name in ("grow", "other"):
        keys = {"access_key": uuid.uuid4().hex, "secret_key": uuid.uuid4().hex}
        heat.resource(stack, name, uuid.uuid4().hex, grow | {"auto_scaling_group_id": pool}, secrets=keys)
    assert asyncio.run(take_over(heat))["app"].warnings == []

    with api_in_thread(sandbox, tmp_path) as address:
        demo, path = sandbox_client(address, sandbox), f"/stacks/app/{stack}"
        # The site's proxy takes the prefix off.
        url = demo.outputs(path)["url"].replace("https://heat.example.org/cfn", address)
        for wrong in (
            url.replace("/grow?", "/other?"),
            url.replace("/signal/", "/metadata/"),
            f"{url}&Round=1",
        ):
            assert requests.post(wrong).status_code == requests.get(wrong).status_code == 403
        assert requests.post(url).status_code == 200
        wait_for(lambda: demo.outputs(path)["size"] == 1)
        assert url.rpartition("=")[2] not in json.dumps(sandbox_client(address, sandbox, "auditor").get(path))


@pytest.mark.slow
def test_register_misses_no_refused_stack_while_setpoint_answers_at_heats_address(heat, admin, sandbox):
    heat.network_stack("sound")
    heat.stack("foreign", heat.template({"queue": {"type": "OS::Sahara::Unheard"}}))
    admin("admin", "takeover", "--yes", "--heat-config", heat.config, status=1)

    with api_in_thread(sandbox, heat.path.parent) as address:
        admin("admin", "register", address, "--yes")
        heats = {"OS_ORCHESTRATION_ENDPOINT_OVERRIDE": f"{address}/v1/%(project_id)s"}
        again = Command(heat.path.parent, sandbox.environ("admin") | heats)
        refused = again("admin", "register", "https://new.example.org", "--yes", status=1)

    assert "1 stack that this state has not: foreign" in refused.stderr


@pytest.mark.parametrize("kept", [{"deletion_policy": "Retain"}, {"external_id": None}])
async def test_a_nested_stack_keeps_the_policy_that_it_was_given_by_itself(heat, rig, sandbox, kept):
    group, disk = {"count": 1, "resource_def": DISK}, heat.volume()
    stack = heat.stack(STACK, heat.template({"disks": resource("ResourceGroup", **group)}))
    member = DISK | {key: value or disk for key, value in kept.items()}
    inner = heat.stack("inner", heat.template({"0": member}), "UPDATE_COMPLETE", owner_id=stack)
    heat.resource(stack, "disks", inner, group)
    heat.resource(inner, "0", disk, DISK["properties"])
    sandbox.settle()

    assert "disks/0 has the deletion policy Retain" in (await take_over(heat))[STACK].warnings[0]
    await rig.destroy()

    assert [each["id"] for each in sandbox.inventory()["volume"]] == [disk]


async def test_retain_holds_from_the_update_that_failed_to_add_it(heat, rig, sandbox):
    old, new = heat.template({"disk": DISK}), heat.template({"disk": DISK | {"deletion_policy": "Retain"}})
    stack = heat.stack(STACK, new, "UPDATE_FAILED", prev_raw_template_id=old)
    heat.resource(stack, "disk", disk := heat.volume(), {"size": 1}, current_template_id=old)
    sandbox.settle()
    await take_over(heat)

    await rig.up({})

    assert rig.status()["stack_status"] == "UPDATE_COMPLETE"
    assert [each["id"] for each in sandbox.inventory()["volume"]] == [disk]


@pytest.mark.slow
def test_protection_outlasts_a_repeat(heat, sandbox, tmp_path):
    stack, demo = heat.network_stack("web"), Command(tmp_path, sandbox.environ("demo"))
    asyncio.run(take_over(heat))
    demo("protect", "web", "net")
    heat.check(stack)

    assert results(asyncio.run(take_over(heat))) == {"web": "taken over"}

    assert demo.json("show", "web")["protected"] == ["net"]


@pytest.mark.slow
def test_stale_records_are_not_acted_on_until_they_are_chosen(heat, admin, sandbox, tmp_path):
    stack, demo = heat.network_stack("web"), Command(tmp_path, sandbox.environ("demo"))
    asyncio.run(take_over(heat))
    unheard = heat.template({"queue": {"type": "OS::Sahara::Unheard"}})
    heat.connection.execute("UPDATE stack SET raw_template_id = ?", [unheard])
    assert results(asyncio.run(take_over(heat))) == {"web": "refused"}

    assert [each["since_takeover"] for each in admin.json("admin", "stacks", "list")] == ["stale"]
    with api_in_thread(sandbox, tmp_path) as address:
        refusal = sandbox_client(address, sandbox).send("DELETE", f"/stacks/web/{stack}")
    assert not refusal.ok and "since that was taken over" in refusal.text
    assert "add --force" in demo("import", "web", "--release", "--yes", status=1).stderr
    demo("import", "web", "--release", "--force", "--yes")
    demo("destroy", "web", "--yes")


@pytest.mark.slow
def test_nested_stacks_whose_parent_was_deleted_are_named_with_their_objects(heat, admin):
    empty, disk, inner_disk = heat.template({}), heat.volume(), heat.volume()
    deleted = heat.stack("deleted", empty, "DELETE_COMPLETE", deleted_at=now())
    orphan = heat.stack("orphan", empty, owner_id=deleted)
    inner = heat.stack("inner", empty, owner_id=orphan)
    part = heat.stack("part", empty)
    purged = heat.stack("purged", empty, owner_id=str(uuid.uuid4()), tenant="elsewhere")
    heat.stack("tidy", empty, "DELETE_COMPLETE", owner_id=deleted, deleted_at=now())
    heat.stack("child", empty, owner_id=heat.network_stack("living"))
    heat.resource(orphan, "disk", disk, {})
    heat.resource(orphan, "gone", "no-more", {}, "DELETE_COMPLETE")
    heat.resource(orphan, "unmade", None, {}, "INIT_COMPLETE")
    heat.resource(orphan, "part", part, {})
    heat.resource(inner, "disk", inner_disk, {})

    def named(*words):
        report = admin.json("admin", "takeover", "--heat-config", heat.config, "--dry-run", *words)
        return {each.split()[0]: each for each in report["warnings"] if "stays behind" in each}

    found = named()
    assert found.keys() == {"orphan", "inner", "part", "purged"}
    assert orphan in found["orphan"] and found["orphan"].endswith(f": disk ({disk}), part ({part}).")
    assert inner_disk in found["inner"] and purged in found["purged"]
    assert named("--project", "elsewhere").keys() == {"purged"}
