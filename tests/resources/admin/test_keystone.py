import json

import pytest

from setpoint.cloud.connect import connect
from setpoint.model.problems import InvalidInput
from tests.support.rig import actions, bundle
from tests.support.servers import failure, ref, resource

pytestmark = pytest.mark.slow

PASSWORD = "correct-horse-battery"


def keystone(kind, **properties):
    return resource(f"Keystone::{kind}", **properties)


def grant(role="member", project="alt"):
    return {"role": role, "project": project}


def assignment(*roles):
    return keystone("UserRoleAssignment", user="demo", roles=list(roles))


async def names(rig, kind, **query):
    async with rig.cloud() as cloud:
        return [each["name"] for each in await cloud.service("identity").listing(f"/{kind}", kind, query)]


async def roles_of_demo_in_alt(rig):
    query = {"user.id": rig.sandbox.user_id(), "scope.project.id": rig.sandbox.project_id("alt")}
    async with rig.cloud() as cloud:
        identity = cloud.service("identity")
        roles = {each["id"]: each["name"] for each in await identity.listing("/roles", "roles")}
        found = await identity.listing("/role_assignments", "role_assignments", query)
    return sorted(roles[each["role"]["id"]] for each in found)


async def test_a_user_logs_in_to_a_new_domain_with_the_roles_of_its_group(any_admin):
    inside = {"domain": ref("domain")}
    await any_admin.up(
        {
            "domain": keystone("Domain"),
            "project": keystone("Project", name="shop", **inside),
            "group": keystone("Group", roles=[grant(project=ref("project"))], **inside),
            "user": keystone("User", name="deploy", password=PASSWORD, groups=[ref("group")], **inside),
        }
    )
    ids = any_admin.ids()
    auth = {"auth_url": any_admin.config["auth"]["auth_url"], "password": PASSWORD}
    auth |= {"user_id": ids["user"], "project_id": ids["project"]}
    async with connect(config=any_admin.config | {"auth": auth}) as cloud:
        assert (cloud.login.project_name, cloud.login.roles) == ("shop", {"member", "reader"})
    await any_admin.destroy()
    assert await names(any_admin, "users", domain_id=ids["domain"]) == []


async def test_a_password_shows_nowhere_and_no_token_stays(admin):
    outputs = {"shown": {"value": {"get_attr": ["user", "show"]}}}
    plans = [
        await admin.up(bundle({"user": keystone("User", password=PASSWORD + end)}, outputs=outputs))
        for end in ("", "2")
    ]
    assert actions(plans[1]) == {"user": "update"}
    assert PASSWORD not in json.dumps([repr(plans), admin.events(), await admin.outputs()])
    assert (await admin.request("identity", "get", f"/users/{admin.ids()['user']}"))["user"][
        "description"
    ] == ""


@pytest.mark.parametrize(("kind", "name"), [("Project", "demo"), ("User", "demo"), ("Role", "member")])
async def test_a_taken_name_is_never_adopted_even_after_a_lost_request(admin, kind, name):
    admin.sandbox.inject("drop_before", "identity", "POST", f"/{kind.lower()}s")
    assert "Duplicate" in await failure(admin, {"it": keystone(kind, name=name)}, "it")
    await admin.destroy()
    assert await names(admin, f"{kind.lower()}s", name=name) == [name]


async def test_a_name_passes_to_a_renamed_resource(admin):
    await admin.up({"old": keystone("Role", name="auditing")})
    await admin.up({"new": keystone("Role", name="auditing")})
    assert await names(admin, "roles", name="auditing") == ["auditing"]


async def test_a_move_to_another_domain_is_refused_by_the_plan(admin):
    await admin.up({"domain": keystone("Domain"), "user": keystone("User")})
    with pytest.raises(InvalidInput, match="cannot move a user"):
        await admin.plan({"domain": keystone("Domain"), "user": keystone("User", domain=ref("domain"))})


@pytest.mark.parametrize("enabled", [True, False])
async def test_a_domain_with_strangers_in_it_is_not_deleted(admin, enabled):
    await admin.up({"domain": keystone("Domain", enabled=enabled)})
    guest = {"user": {"name": "guest", "domain_id": admin.ids()["domain"]}}
    guest_id = (await admin.request("identity", "post", "/users", guest))["user"]["id"]
    [blocker] = (await admin.plan(None)).blockers
    assert f"user {guest_id}" in blocker

    await admin.request("identity", "delete", f"/users/{guest_id}")
    [change] = (await admin.destroy()).changes
    assert change.data_loss


async def test_a_project_takes_its_default_security_group_along(admin):
    await admin.up({"project": keystone("Project")})
    project = admin.ids()["project"]
    await admin.request(
        "network", "post", "/security-groups", {"security_group": {"project_id": project, "name": "a"}}
    )
    await admin.destroy()
    with admin.sandbox.edit() as cloud:
        assert [group["name"] for group in cloud.security_groups.find("project_id", project)] == ["a"]


async def test_an_assignment_keeps_the_roles_that_others_gave(admin):
    await admin.up({"roles": assignment(grant("reader"))}, stack="other")
    await admin.up({"roles": assignment(grant("member"))})
    await admin.up({"roles": assignment(grant("manager"))})
    assert await roles_of_demo_in_alt(admin) == ["manager", "reader"]
    await admin.destroy()
    assert await roles_of_demo_in_alt(admin) == ["reader"]


async def test_a_renamed_assignment_keeps_its_roles_and_stands_for_its_name(admin):
    await admin.up({"old": assignment(grant())})
    await admin.up(bundle({"new": assignment(grant())}, outputs={"it": {"value": ref("new")}}))
    assert await roles_of_demo_in_alt(admin) == ["member"]
    assert await admin.outputs() == {"it": "new"}


async def test_destroying_revokes_what_a_killed_update_granted(admin):
    await admin.up({"roles": assignment(grant("reader"))})
    update = admin.up({"roles": assignment(grant("member"))})
    assert await admin.killed(update, lambda request, phase: request.changes and phase == "after")
    await admin.destroy()
    assert await roles_of_demo_in_alt(admin) == []


@pytest.mark.parametrize(
    ("it", "complaint"),
    [
        (assignment({"role": "member"}), "exactly one of"),
        (keystone("Group", roles=[grant() | {"domain": "default"}]), "exactly one of"),
        (keystone("Region", id="north/1"), "region with this id"),
    ],
)
async def test_bad_input_is_refused(admin, it, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        await admin.plan({"it": it})


async def test_what_keystone_deletes_with_a_service_a_region_or_a_role_is_planned(any_admin):
    def keystone(kind, **properties):
        return {"type": f"OS::Keystone::{kind}", "properties": properties}

    rig = any_admin
    await rig.up(
        {
            "service": keystone("Service", type="cascade"),
            "region": keystone("Region"),
            "role": keystone("Role"),
        }
    )
    ids = rig.ids()
    others = {
        "endpoint": keystone(
            "Endpoint", service=ids["service"], interface="public", url="http://example.org"
        ),
        "child": keystone("Region", parent_region=ids["region"]),
        "project": keystone("Project"),
    }
    await rig.up(
        others
        | {"user": keystone("User", roles=[{"role": ids["role"], "project": {"get_resource": "project"}}])},
        stack="other",
    )
    assert [each.partition(":")[0] for each in (await rig.plan(None)).blockers] == [
        "region",
        "role",
        "service",
    ]
    await rig.destroy("other")
    await rig.destroy()
