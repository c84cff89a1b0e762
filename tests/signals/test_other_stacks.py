"""OS::Heat::Stack and AWS::CloudFormation::Stack. The sandbox stands for each region and cloud."""

import json

import pytest

from setpoint.cloud.service import HttpService
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import NoAnswer
from setpoint.model.problems import InvalidInput
from setpoint.sandbox import keystone
from setpoint.sandbox.server import Sandbox
from setpoint.template.limits import Limits, enforcing
from tests.support.api import api_in_thread
from tests.support.groups import NOTHING
from tests.support.guests import outputs, resource
from tests.support.rig import Rig, actions, bundle, template

LEAF = template(
    {"net": resource("OS::Neutron::Net", name={"get_param": "name"})}, parameters={"name": {"type": "string"}}
)
INNER = template(
    {"leaf": resource("My::Leaf", name={"get_param": "name"})},
    parameters={"name": {"type": "string"}},
    outputs={"name": {"value": {"get_param": "name"}}},
)


def source(name="one", leaf=LEAF, inner=INNER, **context):
    stack = resource("Stack", template={"get_file": "inner.yaml"}, parameters={"name": name}, context=context)
    return bundle(
        {"stack": stack},
        files={"inner.yaml": inner, "leaf.yaml": leaf},
        environment={"resource_registry": {"My::Leaf": "leaf.yaml"}},
        outputs=outputs(name="stack.outputs.name"),
    )


async def networks(rig):
    return sorted(
        each["name"] for each in (await rig.inventory())["network"].values() if each["name"] != "private"
    )


@pytest.fixture
def services(monkeypatch):
    """Further entries of the catalog, as `(type, region): url`. The region `Plain` has no orchestration."""
    further, usual = {}, keystone.catalog.for_token

    def catalog(call, project_id):
        entries = usual(call, project_id)
        for entry in entries:
            entry["endpoints"] += [
                each | {"region": "Plain", "region_id": "Plain"} for each in entry["endpoints"]
            ]
        for (kind, region), url in further.items():
            place = {"interface": "public", "region": region, "region_id": region, "url": url}
            entries.append({"type": kind, "name": kind, "endpoints": [place]})
        return entries

    monkeypatch.setattr(keystone.catalog, "for_token", catalog)
    return further


@pytest.fixture
def rig(tmp_path, services):
    (tmp_path / "service").mkdir()
    with Sandbox().in_thread() as sandbox, api_in_thread(sandbox, tmp_path / "service") as address:
        services["orchestration", "Served"] = address
        rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
        with rig.store:
            yield rig


@pytest.mark.parametrize("region", [None, "Served", "Plain"])
@pytest.mark.slow
async def test_a_stack_follows_its_parameters_and_its_files(rig, region):
    await rig.up(source(region_name=region))
    first = rig.ids()["stack"]
    assert await rig.attempt(source(region_name=region)) is None
    plan = await rig.up(source("two", region_name=region))
    assert (await rig.outputs(), await networks(rig)) == ({"name": "two"}, ["two"])
    assert any(change.data_loss for change in plan.changes) == bool(region), "A plan cannot see into it."
    await rig.up(source("two", LEAF | {"resources": {}}, region_name=region))
    assert (await networks(rig), rig.ids()["stack"]) == ([], first)
    await rig.destroy()
    assert rig.store.roots(living=True) == []


@pytest.mark.parametrize("region", [None, "Plain"])
@pytest.mark.slow
async def test_a_stack_inside_a_nested_one_follows_the_files_that_only_it_reads(rig, region):
    def nested(name):
        stack = resource("Stack", template={"get_file": "inner.yaml"}, context={"region_name": region})
        files = {"outer.yaml": template({"stack": stack}), "name.txt": name}
        files["inner.yaml"] = template({"net": resource("OS::Neutron::Net", name={"get_file": "name.txt"})})
        return bundle({"n": {"type": "outer.yaml"}}, files=files)

    await rig.up(nested("one"))
    await rig.up(nested("two"))
    assert await networks(rig) == ["two"]


@pytest.mark.slow
@pytest.mark.parametrize("region", [None, "Plain"])
async def test_the_stacks_that_it_runs_itself_count_towards_its_limit(rig, region):
    inner = json.dumps(template(dict.fromkeys("abcd", NOTHING)))
    late = inner if region else {"yaql": {"expression": "$.data[0]", "data": [inner, {"get_resource": "n"}]}}
    stack = resource("Stack", template=late, context={"region_name": region})
    with enforcing(Limits(resources=13)):
        await rig.up({"n": NOTHING, "a": stack, "b": stack})
        await rig.destroy()
        result = await rig.attempt({"n": NOTHING, "a": stack, "b": stack, "c": stack})
        assert "limit of 13 resources" in result.reason
        await rig.destroy()
    assert rig.store.roots(living=True) == []


@pytest.mark.slow
async def test_a_lost_answer_to_the_remote_create_makes_no_second_stack(rig, monkeypatch):
    post, lost = HttpService.post, []

    async def losing(service, path, *arguments, **options):
        answer = await post(service, path, *arguments, **options)
        if path == "/stacks" and not lost:
            lost.append(answer["stack"]["id"])
            raise NoAnswer("The connection dropped")
        return answer

    monkeypatch.setattr(HttpService, "post", losing)
    await rig.up(source(region_name="Served"))
    assert ([rig.ids()["stack"]], await networks(rig)) == (lost, ["one"])


@pytest.mark.slow
async def test_a_remote_failure_is_shown_and_the_same_stack_is_mended(rig):
    rig.sandbox.inject("error_before", "network", "POST", "/networks", status=400)
    result = await rig.attempt(source(region_name="Served"))
    assert "The remote stack is CREATE_FAILED" in result.reason
    assert actions(await rig.up(source(region_name="Served"))) == {"stack": "recover"}
    assert await networks(rig) == ["one"]


async def test_a_plan_refuses_a_region_that_is_not_there_or_that_refuses_the_template(rig):
    with pytest.raises(InvalidInput, match='region "Nowhere" has no orchestration service'):
        await rig.plan(source(region_name="Nowhere"))
    with pytest.raises(InvalidInput, match=r'region "Served" refuses the template: .*nonsense'):
        await rig.plan(source(inner=INNER | {"nonsense": {}}, region_name="Served"))
    with pytest.raises(InvalidInput, match="Unknown section 'nonsense'"):
        await rig.plan(source(inner=INNER | {"nonsense": {}}))


@pytest.mark.slow
async def test_another_cloud_is_reached_with_the_login_in_a_secret(rig):
    async with Sandbox() as other:
        auth = other.cloud_config()["auth"]

        async def secret(payload):
            body = {"payload": payload, "payload_content_type": "text/plain"}
            made = await rig.request("key-manager", "post", "/secrets", body)
            return source(credential_secret_id=made["secret_ref"].rpartition("/")[2])

        good = await secret(json.dumps({"auth_type": "v3password", "auth": auth}))
        await rig.up(good)
        assert "one" in [each["name"] for each in other.inventory()["network"]]
        assert await networks(rig) == []
        for payload in (json.dumps({"auth_type": "v3oidcaccesstokenfile", "auth": {}}), "not JSON"):
            with pytest.raises(InvalidInput, match="auth_type among"):
                await rig.plan(await secret(payload))
        elsewhere = await secret(
            json.dumps({"auth_type": "v3password", "auth": other.cloud_config("alt")["auth"]})
        )
        assert "its credentials now lead to" in (await rig.attempt(elsewhere)).reason
        assert "one" not in [each["name"] for each in other.inventory("alt")["network"]]
        await rig.up(good)
        await rig.destroy()
        assert "one" not in [each["name"] for each in other.inventory()["network"]]
        rig.callback_config = CallbackConfig(serving=True)
        with pytest.raises(InvalidInput, match="not among the service's remote_clouds"):
            await rig.plan(good)


async def test_a_cloudformation_stack_has_outputs_a_timeout_and_a_url_that_is_written_out(rig, monkeypatch):
    def nested(url="inner.json", wait=0, **more):
        inner = template({"wait": resource("Delay", min_wait=wait)}, outputs={"out": {"value": [7]}})
        stack = resource("AWS::CloudFormation::Stack", TemplateURL=url, **more)
        shown = {"out": {"value": {"get_attr": ["stack", "Outputs.out", 0]}}}
        return bundle({"stack": stack}, files={"inner.json": inner}, outputs=shown)

    await rig.up(nested())
    assert await rig.outputs() == {"out": 7}
    with pytest.raises(InvalidInput, match="not among the stack's files"):
        await rig.plan(nested({"list_join": ["", ["http://127.0.0.1/", "other"]]}))
    with pytest.raises(InvalidInput, match="stray"):
        await rig.plan(nested(Parameters={"stray": 1}))
    await rig.destroy()
    monkeypatch.setattr("setpoint.engine.apply.nesting._MINUTE", 0.05)
    result = await rig.attempt(nested(wait=30, TimeoutInMinutes=1))
    assert result.failures == {"stack": "Timed out after 1 minutes."}
    assert set(rig.states().values()) == {"CREATE_FAILED"}
