"""Tokens, projects and roles, on every route."""

import time

import pytest
import requests

from setpoint.sandbox.keystone import PASSWORD
from tests.support.api import Client
from tests.support.api_samples import sample_requests
from tests.support.fleet import Fleet
from tests.support.rig import template
from tests.support.samples import group, resource, value


def test_nothing_is_reached_without_a_token_or_from_another_project(demo, client, sandbox, address):
    stack, samples = sample_requests(demo)
    alt, before = client("alt"), demo.get(f"{stack}/events")
    forged = Client(address, "made-up", sandbox.project_id())
    trespasser = Client(address, sandbox.token("alt"), sandbox.project_id())
    for each in samples:
        response = requests.request(each.method, demo.url + each.path, json=each.body)
        assert (response.status_code, response.headers["WWW-Authenticate"][:8]) == (401, "Keystone"), each
        assert trespasser.send(each.method, each.path, each.body).status_code == 403, each
        if each.is_about_an_object:
            assert alt.send(each.method, each.path, each.body).status_code == 404, each
    forged.refused("GET", "/stacks", status=401)

    nested = demo.nested(stack, "many")
    for path in (nested, f"{nested}/events", *(f"/stacks/{part}" for part in nested.split("/")[2:])):
        alt.refused("GET", path, status=404)
    assert alt.names(show_nested=True, show_deleted=True, tenant=sandbox.project_id()) == []
    for path in (
        "/stacks/detail",
        "/software_configs",
        "/software_deployments",
        "/software_deployments/metadata/s",
    ):
        assert list(alt.get(path).values()) == [[]]
    borrowing = next(each.body for each in samples if each.action == "software_deployments:create")
    alt.refused("POST", "/software_deployments", borrowing, status=404)
    assert demo.get(f"{stack}/events") == before


def test_a_reader_sees_but_changes_nothing(demo, client):
    _, samples = sample_requests(demo)
    auditor = client("auditor")
    not_for_readers = ("service:index", "stacks:export", "stacks:generate_template")
    also_for_readers = ("stacks:lookup", "stacks:preview", "actions:check")
    for each in samples:
        allowed = each.action in also_for_readers or (
            each.method == "GET" and each.action not in not_for_readers
        )
        assert (auditor.send(each.method, each.path, each.body).status_code != 403) == allowed, each
        if each.action == "actions:check":
            auditor.refused("POST", each.path, {"suspend": None}, status=403)


def test_an_administrator_reaches_every_project(demo, client, sandbox):
    stack, admin = demo.create({"net": resource("OS::Neutron::Net")}), client("admin")
    [listed] = admin.get("/stacks")["stacks"]
    assert (listed["project"], listed["links"][0]["href"]) == (sandbox.project_id(), demo.url + stack)
    admin.refused("GET", "/stacks/app", status=404)
    admin.refused("GET", "/stacks", status=403, global_tenant=True)
    assert admin.get("/services")["services"][0]["status"] == "up"
    demo.refused("GET", "/services", status=403)
    admin(
        "PUT", stack, {"template": template({"other": resource("OS::Neutron::Net", name="new")})}, status=202
    )
    admin.ends(stack, "UPDATE_COMPLETE")
    assert "new" in [each["name"] for each in sandbox.inventory("demo")["network"]]


def test_some_types_are_only_for_administrators_however_they_are_reached(demo, client):
    name = "OS::Nova::HostAggregate"
    aggregate = resource(name, name="fast")
    for fields in (
        {"template": template({"a": aggregate})},
        {"template": template({"a": group(1, aggregate)})},
        {"template": template({"a": {"type": "in.yaml"}}), "files": {"in.yaml": template({"a": aggregate})}},
        {
            "template": template({"a": value(1)}),
            "environment": {"resource_registry": {"OS::Heat::Value": name}},
        },
    ):
        assert name in demo.refused("POST", "/stacks", {"stack_name": "app", **fields}, status=403)["message"]
    demo.create({"a": aggregate}, environment={"resource_registry": {name: "OS::Heat::None"}})
    demo.refused("GET", f"/resource_types/{name}", status=403)
    assert name not in demo.get("/resource_types")["resource_types"]
    assert name in client("admin").get("/resource_types")["resource_types"]


@pytest.mark.parametrize("settings", [{"public_url": "https://cloud.example/heat", "stacks_per_project": 1}])
def test_links_use_the_public_address_and_stacks_are_counted(demo):
    assert demo.get(demo.create({}))["stack"]["links"][0]["href"].startswith("https://cloud.example/heat/v1/")
    second = {"stack_name": "second", "template": template({})}
    assert demo.refused("POST", "/stacks", second)["type"] == "RequestLimitExceeded"


def test_the_types_that_a_member_is_not_offered_are_those_of_heats_policy(demo, client):
    offered = [set(each.get("/resource_types")["resource_types"]) for each in (client("admin"), demo)]
    by_service = {
        "Cinder": "EncryptedVolumeType QoSAssociation QoSSpecs Quota VolumeType",
        "Neutron": """
            ProviderNet QoSBandwidthLimitRule QoSDscpMarkingRule QoSMinimumBandwidthRule
            QoSMinimumPacketRateRule QoSPolicy Quota Segment
        """,
        "Nova": "Flavor HostAggregate Quota",
        "Octavia": "AvailabilityZone AvailabilityZoneProfile Flavor FlavorProfile Quota",
    }
    named = {f"OS::{service}::{name}" for service, names in by_service.items() for name in names.split()}
    keystones = {name for name in offered[0] if name.startswith("OS::Keystone::")}
    assert offered[0] - offered[1] == (named & offered[0]) | keystones
    assert {"OS::Keystone::User", "OS::Nova::Flavor", "OS::Octavia::Quota"} <= offered[0]


def test_a_member_cannot_act_on_a_stack_with_an_administrators_type(client, sandbox):
    admin = client("admin")
    stack = admin.create({"a": resource("OS::Nova::HostAggregate", name="fast")})
    body = {"user": {"name": "colleague", "password": PASSWORD}}
    keystone = Fleet(sandbox.cloud_config("admin"))
    user = keystone.call("identity", "POST", "/users", body)["user"]["id"]
    [role] = keystone.call("identity", "GET", "/roles", name="member")["roles"]
    keystone.call(
        "identity", "PUT", f"/projects/{sandbox.project_id('admin')}/users/{user}/roles/{role['id']}"
    )
    login = sandbox.cloud_config("admin")
    login["auth"]["username"] = "colleague"
    admin.session.headers["X-Auth-Token"] = Fleet(login).session.get_token()

    for method, path, body in (
        ("POST", f"{stack}/actions", {"suspend": None}),
        ("POST", f"{stack}/actions", {"resume": None}),
        ("PUT", stack, {"template": template({})}),
        ("DELETE", stack, None),
    ):
        assert "OS::Nova::HostAggregate" in admin.refused(method, path, body, status=403)["message"]
    admin("POST", f"{stack}/actions", {"check": None})


def test_a_cached_token_is_refused_once_it_has_expired(client, monkeypatch):
    (demo := client("demo")).get("/stacks")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 7 * 86400)
    demo.refused("GET", "/stacks", status=401)
