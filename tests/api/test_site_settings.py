"""A site's policy, global environments and switches, as tenants meet them."""

import json
import uuid

import pytest

from setpoint.sandbox.keystone import PASSWORD
from tests.support.api import Client, api_in_thread, sandbox_client
from tests.support.api_samples import sample_requests
from tests.support.command import Command
from tests.support.fleet import Fleet
from tests.support.lab import environ
from tests.support.rig import template
from tests.support.samples import group, resource, value

SECRET = {
    "parameters": {"word": {"type": "string", "hidden": True, "default": "SECRETword"}},
    "outputs": {"said": {"value": {"get_param": "word"}}},
}
BOX = template(
    {"inner": value({"get_param": "size"})},
    description="The site's box.",
    parameters={"size": {"type": "number", "default": 1}, "colour": {"type": "string"}},
    outputs={"size": {"value": {"get_attr": ["inner", "value"]}}},
)


@pytest.fixture
def rules():
    return {}


@pytest.fixture
def switches():
    return {}


@pytest.fixture
def settings(tmp_path, rules, switches):
    (tmp_path / "policy.json").write_text(json.dumps(rules))
    (folder := tmp_path / "environment.d").mkdir()
    (box := tmp_path / "box.yaml").write_text(json.dumps(BOX))
    registry = {"Site::Box": box.as_uri(), "Site::Word": "OS::Heat::Value", "OS::Heat::TestResource": None}
    (folder / "site.yaml").write_text(
        json.dumps({"resource_registry": registry, "parameter_defaults": {"size": 7}})
    )
    return {"policy_file": str(tmp_path / "policy.json"), "environment_dir": str(folder)} | switches


@pytest.fixture
def holder_of(address, sandbox):
    """Gives the client of a new user who has only these roles in the project demo."""
    keystone = Fleet(sandbox.cloud_config("admin"))

    def client(*roles):
        body = {"user": {"name": uuid.uuid4().hex, "password": PASSWORD}}
        user = keystone.call("identity", "POST", "/users", body)["user"]
        for name in roles:
            [role] = keystone.call("identity", "GET", "/roles", name=name)["roles"] or [
                keystone.call("identity", "POST", "/roles", {"role": {"name": name}})["role"]
            ]
            keystone.call(
                "identity", "PUT", f"/projects/{sandbox.project_id()}/users/{user['id']}/roles/{role['id']}"
            )
        login = sandbox.cloud_config()
        login["auth"]["username"] = user["name"]
        return Client(address, Fleet(login).session.get_token(), sandbox.project_id())

    return client


@pytest.mark.slow
def test_the_older_member_role_works_and_a_stack_s_user_gets_nothing(holder_of, client):
    older = holder_of("_member_")
    _, samples = sample_requests(older)
    guest, other = holder_of("heat_stack_user", "_member_"), holder_of("creator")
    for each in samples:
        for refused in (guest, other):
            assert refused.send(each.method, each.path, each.body).status_code == 403, each
    for each in samples:
        allowed = older.send(each.method, each.path, each.body).status_code != 403
        assert allowed == (each.action != "service:index"), each
    stack = older.create({}, "hiding", sections=SECRET)
    assert (older.outputs(stack), client("auditor").outputs(stack)) == (
        {"said": "SECRETword"},
        {"said": "******"},
    )


@pytest.mark.slow
@pytest.mark.parametrize("switches", [{"enforce_new_defaults": False}])
@pytest.mark.parametrize("rules", [{"resource:metadata": "", "stacks:delete": "role:admin"}])
def test_the_older_defaults_let_any_role_work_in_its_own_project(holder_of, client):
    other = holder_of("creator")
    stack = other.create({"v": value(1)}, sections=SECRET)
    assert other.outputs(stack) == {"said": "SECRETword"}
    other.refused("DELETE", stack, status=403)
    other.refused("GET", "/services", status=403)
    client("alt").refused("GET", stack, status=404)
    holder_of("heat_stack_user").refused("GET", f"{stack}/resources/v/metadata", status=403)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        {
            "context_is_admin": "role:operator",
            "actions:check": "!",
            "stacks:show": "",
            "stacks:update_no_change": "role:reader",
            "stacks:global_index": "role:billing",
            "software_configs:global_index": "role:billing",
            "resource_types:OS::Nova::HostAggregate": "@",
            "resource_types:OS::Heat::RandomString": "rule:context_is_admin",
            "resource_types:OS::Cinder::*": "auth_token_info.token.user.name:alt",
        }
    ],
)
def test_a_site_s_rules(demo, client, holder_of):
    alt, billing = client("alt"), holder_of("reader", "billing")
    stack, theirs = demo.create({}), alt.create({}, "theirs")
    alt("POST", "/software_configs", {"name": "theirs"})

    demo.refused("POST", f"{stack}/actions", {"check": None}, status=403)
    billing.refused("PATCH", stack, {"tags": ""}, status=403)
    billing.refused("PATCH", stack, {"parameters": {"a": 1}}, status=403)
    billing("PATCH", stack, {"existing": True, "parameters": {}}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")
    demo("POST", f"{stack}/actions", {"suspend": None})

    assert (billing.names(), billing.names(global_tenant=True)) == (["app"], ["theirs", "app"])
    assert billing.get("/software_configs")["software_configs"] == []
    assert billing.get("/software_configs", global_tenant=True)["software_configs"][0]["project"] in alt.url
    for outsider in (billing, demo, client("admin")):
        outsider.refused("GET", theirs, status=404, global_tenant=True)
    assert holder_of("operator").get(theirs)["stack"]["stack_name"] == "theirs"

    offered = set(demo.get("/resource_types")["resource_types"])
    assert {"OS::Nova::HostAggregate", "OS::Cinder::Volume", "OS::Heat::RandomString"} & offered == {
        "OS::Nova::HostAggregate"
    }
    assert "OS::Cinder::Volume" in alt.get("/resource_types")["resource_types"]
    body = {"stack_name": "new", "template": template({"g": group(1, resource("OS::Heat::RandomString"))})}
    assert "OS::Heat::RandomString" in demo.refused("POST", "/stacks", body, status=403)["message"]


def test_a_site_s_types(demo, tmp_path):
    box, size = (tmp_path / "box.yaml").as_uri(), {"size": {"value": {"get_attr": ["box", "size"]}}}
    stack = demo.create({"box": resource("Site::Box", colour="red")}, sections={"outputs": size})
    assert demo.outputs(stack) == {"size": 1}  # As in Heat, the site's parameter_defaults reach no stack.
    environment = demo.get(f"{stack}/environment")
    assert environment["resource_registry"] == {"Site::Box": box, "resources": {}}
    assert list(demo.get(f"{stack}/files")) == list(demo.get(f"{stack}/export")["files"]) == [box]

    more = template({"box": resource("Site::Box", colour="red"), "word": resource("Site::Word", value=1)})
    demo("PATCH", stack, {"template": more}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")

    offered = demo.get("/resource_types")["resource_types"]
    assert {"Site::Box", "Site::Word", "OS::Heat::TestResource"} & set(offered) == {"Site::Box"}
    shown = demo.get("/resource_types/Site::Box", with_description=True)
    assert {name: each["required"] for name, each in shown["properties"].items()} == {
        "size": False,
        "colour": True,
    }
    assert (shown["description"], list(shown["attributes"])) == ("The site's box.", ["size", "show"])
    assert "value" in demo.get("/resource_types/Site::Word")["properties"]

    private = (tmp_path / "environment.d/site.yaml").as_uri()
    for refused in (resource("OS::Heat::TestResource"), resource(private), value({"get_file": private})):
        error = demo.refused("POST", "/stacks", {"stack_name": "new", "template": template({"r": refused})})
        assert "Site::" not in error["message"]


@pytest.mark.slow
@pytest.mark.parametrize("separator", ["::", {"get_attr": ["colons", "value"]}])
def test_a_site_s_registry_holds_for_a_type_that_a_function_assembles(demo, separator):
    def pool(name, **properties):
        kind = {"str_replace": {"template": name, "params": {"/": separator}}}
        return {"colons": value("::"), "pool": group(1, {"type": kind, "properties": properties})}

    sizes = {"sizes": {"value": {"get_attr": ["pool", "size"]}}}
    stack = demo.create(pool("Site/Box", colour="red"), sections={"outputs": sizes})
    assert demo.outputs(stack) == {"sizes": [1]}

    body = {"stack_name": "banned", "template": template(pool("OS/Heat/TestResource"))}
    if separator == "::":
        assert "OS::Heat::TestResource" in demo.refused("POST", "/stacks", body)["message"]
    else:
        banned = f"/stacks/banned/{demo('POST', '/stacks', body, status=201)['stack']['id']}"
        demo.ends(banned, "CREATE_FAILED")
        assert "OS::Heat::TestResource" in demo.get(banned)["stack"]["stack_status_reason"]
        demo.send("DELETE", banned)
        demo.ends(banned, "DELETE_COMPLETE")


@pytest.mark.slow
@pytest.mark.parametrize("rules", [{"resource_types:OS::Heat::RandomString": "role:admin"}])
def test_a_rule_holds_for_a_type_that_is_known_only_while_applying(demo):
    pool = group(1, {"type": {"get_attr": ["kind", "value"]}})
    body = {
        "stack_name": "late",
        "template": template({"kind": value("OS::Heat::RandomString"), "pool": pool}),
    }
    stack = f"/stacks/late/{demo('POST', '/stacks', body, status=201)['stack']['id']}"
    demo.ends(stack, "CREATE_FAILED")
    assert "not authorized to use the type OS::Heat::Ran" in demo.get(stack)["stack"]["stack_status_reason"]


@pytest.mark.slow
def test_a_stack_outlives_the_site_s_files(sandbox, tmp_path, settings):
    with api_in_thread(sandbox, tmp_path, **settings) as address:
        sandbox_client(address, sandbox).create({"box": resource("Site::Box", colour="red")})
    (tmp_path / "box.yaml").unlink()
    command = Command(tmp_path, environ(sandbox.cloud_config()))
    planned = command("plan", "app", "--existing", "--exit-code", "--state", str(tmp_path / "state.db"))
    assert "No changes" in planned.stdout


@pytest.mark.parametrize("switches", [{"enable_stack_abandon": False, "enable_stack_adopt": False}])
def test_abandon_and_adopt_can_be_switched_off(demo):
    stack, adopt = demo.create({}), {"stack_name": "new", "adopt_stack_data": {"template": template({})}}
    for method, path, body, feature in (
        ("GET", f"{stack}/export", None, "Abandon"),
        ("DELETE", f"{stack}/abandon", None, "Abandon"),
        ("POST", "/stacks", adopt, "Adopt"),
        ("POST", "/stacks/preview", adopt, "Adopt"),
    ):
        error = demo.refused(method, path, body)
        assert (error["type"], error["message"]) == ("NotSupported", f"Stack {feature} is not supported.")
    assert demo.names() == ["app"]
