"""Secrets in reasons, events, diffs, drift and ids."""

import base64
import json

import click
import pytest

from setpoint.cli.differences import difference_lines
from setpoint.engine.preflight.proposals import propose
from setpoint.engine.preflight.requests import Request
from setpoint.engine.views.plans import plan_report
from setpoint.model.cloud import CloudError
from setpoint.model.masking import Masker
from setpoint.sandbox import services
from setpoint.sandbox.core.api import Refusal
from tests.support.rig import bundle, template
from tests.support.samples import group, ref, resource, server, value, volume

PASSWORD = {"get_param": "password"}
HIDDEN = {"password": {"type": "string", "hidden": True}}


def hiding(secret, resources, **sections):
    return bundle(resources, parameters=HIDDEN, values={"password": secret}, **sections)


def script(line, password=PASSWORD):
    return {"str_replace": {"template": f"#!/bin/sh\nlogin --as=xPWx\n{line}\n", "params": {"PW": password}}}


def said(rig, *more):
    state = b"".join(path.read_bytes() for path in rig.state.parent.glob("state.db*") if path.is_file())
    return f"{rig.status()} {rig.resources()} {rig.events()} {more} {state}"


def difference(plan, name):
    [found] = next(change for change in plan.changes if change.resource == name).differences
    return found


LONG = {
    "lines": "SECRETsecret\n" * 25,
    "long": "SECRETsecret" * 100,
    "escapes": "SECRET \"é\" <b> &amp; 'x' \\n\t" * 60,
}


@pytest.mark.parametrize("kind", LONG)
@pytest.mark.parametrize("make", [volume, server])
async def test_a_refusal_that_quotes_a_secret_is_masked(any_rig, kind, make):
    result = await any_rig.attempt(hiding(LONG[kind], {"it": make(metadata={"key": PASSWORD})}))
    reason = any_rig.resources()["it"]["resource_status_reason"]
    assert not result.succeeded and "SECRET" not in said(any_rig, result)
    assert any(words in reason for words in ("too long", "255")), reason
    await any_rig.destroy()


@pytest.mark.lab
@pytest.mark.parametrize("filler", [0, 40])
async def test_novas_refusal_of_encoded_data_is_masked(lab_rig, filler):
    encoded = base64.b64encode(f"{'# filler' * filler}\necho SECRETsecret\n{'#' * 200}".encode()).decode()
    body = {"server": {"name": encoded, "flavorRef": "1"}}
    with pytest.raises(CloudError) as refusal:
        await lab_rig.request("compute", "post", "/servers", body)
    masked = Masker(["SECRETsecret"]).mask(str(refusal.value))
    assert filler or encoded in str(refusal.value)  # A longer one is left out with the middle of the message.
    assert encoded[:20] not in masked and encoded[-20:] not in masked and "too long" in masked


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_secrets_are_known_with_no_template(rig, monkeypatch, method):
    resources = {
        "random": resource("OS::Heat::RandomString"),
        "disk": volume(description=script("true"), metadata={"a": {"get_attr": ["random", "value"]}}),
    }
    await rig.up(hiding("SECRETx", resources))
    generated, answer = rig.instance("random").data["value"], services.answer

    def quoting(cloud, url, request, *more):
        if request.method == method and request.path.startswith("/volumes/"):
            return services.refuse(request, Refusal(403, f"Not with SECRETx or {generated}"))
        return answer(cloud, url, request, *more)

    monkeypatch.setattr(services, "answer", quoting)
    result = await rig.call("drift") if method == "GET" else await rig.attempt(None)
    assert "Not with ****** or ******" in str(result)
    assert "SECRET" not in said(rig, result) and generated not in said(rig, result)


CARRIERS = {
    "direct": lambda data: {"vm": server(user_data=data)},
    "config": lambda data: {"config": resource("OS::Heat::SoftwareConfig", config=data)},
    "group": lambda data: {"vms": group(1, server(user_data=data))},
    "nested": lambda data: {"inner": resource("inner.yaml", data=data)},
}
INNER = template({"vm": server(user_data={"get_param": "data"})}, parameters={"data": {"type": "string"}})


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("secrets", [("SECRETold", "SECRETnew"), ("Q", "Z")])
async def test_the_rest_of_a_script_can_be_read(rig, carrier, secrets):
    old, new = (
        hiding(secret, CARRIERS[carrier](script(line)), files={"inner.yaml": INNER})
        for secret, line in zip(secrets, ("echo one", "echo two"), strict=True)
    )
    await rig.up(old)
    differences = [each for change in (await rig.plan(new)).changes for each in change.differences]
    assert differences
    for each in differences:
        assert json.dumps("#!/bin/sh\nlogin --as=x******x\necho one\n") in json.dumps(each.old)
        assert json.dumps("#!/bin/sh\nlogin --as=x******x\necho two\n") in json.dumps(each.new)


async def test_a_script_in_which_only_the_secret_changes_says_so(rig):
    resources = {"v": value(script("echo " + "long " * 20))}
    await rig.up(hiding("SECRETold", resources))
    found = difference(await rig.plan(hiding("SECRETnew", resources)), "v")
    assert [click.unstyle(line) for line in difference_lines("value", found.old, found.new)] == [
        "value: ****** -> ******"
    ]


async def test_a_value_that_becomes_or_ceases_to_be_secret_is_masked_on_both_sides(rig):
    written, hidden = bundle({"v": value("SECRETa")}), hiding("SECRETb", {"v": value(PASSWORD)})
    for before, after in ((written, hidden), (hidden, written)):
        await rig.up(before)
        found = difference(await rig.plan(after), "v")
        assert (found.old, found.new) == ("******", "******")


def containers(secret, note):
    takes = template({"v": value(PASSWORD)}, parameters=HIDDEN | {"note": {"type": "string"}})
    passes = template(
        {"inner": resource("takes.yaml", password={"get_param": "word"}, note="")},
        parameters={"word": {"type": "string"}, "note": {"type": "string"}},
    )
    text = (
        f"heat_template_version: wallaby\ndescription: {note}\nparameters:\n"
        f"  password:\n    type: string\n    hidden: true\n    default: >-\n      {secret}\n"
    )
    member = resource("takes.yaml", password=secret, note=note)
    scaled = {"min_size": 1, "max_size": 1}
    resources = {
        "group": group(1, member),
        "empty": group(0, member),
        "groups": group(1, group(1, member)),
        "alias": group(1, resource("My::Type", password=secret, note=note)),
        "passed": group(1, resource("passes.yaml", word=secret, note=note)),
        "servers": group(0, server(admin_pass=secret, name=note)),
        "scaled": resource("OS::Heat::AutoScalingGroup", resource=member, **scaled),
        "chain": resource(
            "OS::Heat::ResourceChain",
            resources=["file:///takes.yaml"],
            resource_properties=member["properties"],
        ),
        "stack": resource(
            "OS::Heat::Stack", template={"get_file": "takes.yaml"}, parameters=member["properties"]
        ),
        "default": resource("OS::Heat::Stack", template={"get_file": "default.yaml"}),
        "inline": resource("OS::Heat::Stack", template=f"{text}# inline\n"),
    }
    files = {"takes.yaml": takes, "passes.yaml": passes, "default.yaml": text}
    return bundle(resources, files=files, environment={"resource_registry": {"My::Type": "takes.yaml"}})


@pytest.mark.parametrize("secrets", [("SECRETold", "SECRETnew"), ("Qj", "Zj")])
async def test_the_diff_of_a_container_masks_what_its_members_hide(rig, secrets):
    await rig.up(containers(secrets[0], "first"))
    report = plan_report(await rig.plan(containers(secrets[1], "second")))
    assert not any(secret in json.dumps(report) for secret in secrets)
    top = [change for change in report["changes"] if "/" not in change["resource"]]
    assert len(top) == 11
    for change in top:
        assert all(word in json.dumps(change["differences"]) for word in ("first", "second")), change


async def test_drift_masks_only_the_secret(rig):
    source = hiding("SECRETold", {"disk": volume(metadata={"key": PASSWORD, "tier": "gold"})})
    await rig.up(source)
    changed = {"metadata": {"key": "SECRETnew", "tier": "tin"}, "description": "was SECRETold"}
    await rig.request("volume", "put", f"/volumes/{rig.ids()['disk']}", {"volume": changed})
    [drift] = await rig.call("drift")
    found = next(each for each in drift.differences if each.property == "metadata")
    assert (found.declared, found.actual) == (
        {"key": "******", "tier": "gold"},
        {"key": "******", "tier": "tin"},
    )
    assert "SECRET" not in f"{drift} {await rig.plan(source, converge=True)}"


async def test_an_id_that_is_made_from_a_secret_is_masked(rig):
    key = resource("OS::Nova::KeyPair", name={"list_join": ["-", ["key", PASSWORD]]})
    outputs = {"key": {"value": ref("key")}}
    await rig.up(hiding("SECRETx", {"key": key, "v": value(ref("key"))}, outputs=outputs))
    plan = await rig.plan(hiding("SECRETx", {"key": key, "v": value([ref("key"), 2])}))
    assert rig.ids()["key"] == "key-******"
    assert "SECRET" not in f"{plan_report(plan)} {rig.resources()} {rig.events()}"
    assert await rig.outputs() == {"key": "key-SECRETx"}


async def test_an_attribute_that_repeats_a_secret_is_masked(rig):
    def source(extra):
        copy = value([{"get_attr": ["disk", "display_description"]}, extra])
        return hiding("SECRETx", {"disk": volume(description=script("true")), "copy": copy})

    await rig.up(source(1))
    found = difference(await rig.plan(source(2)), "copy")
    assert (found.old[1], found.new[1]) == (1, 2) and "SECRET" not in str(found)


async def test_a_container_that_was_stored_with_no_marks_is_masked_too(rig):
    await rig.up(containers("SECRETold", "first"))
    async with rig.stacks() as stacks:
        engine = stacks.context_for(rig.root())
        for instance in engine.tree.members(engine.tree.root.id):
            instance.secret_keys, instance.masked, instance.secrets = [], {}, []
        proposal = await propose(engine, Request("test", containers("SECRETnew", "second")))
    assert "SECRET" not in json.dumps(plan_report(proposal.plan))


@pytest.mark.parametrize("payload", ["1", "127.0.0.1", "secrets"])
async def test_an_id_that_the_cloud_chose_is_shown_whole(rig, payload):
    await rig.up({"it": resource("OS::Barbican::Secret", payload=payload, payload_content_type="text/plain")})
    assert rig.ids()["it"] == rig.instance("it").physical_id
