"""Validation, errors in templates, resource types and template versions."""

import json

import pytest

from tests.support.rig import template
from tests.support.samples import resource, server, value


def test_validation_describes_parameters_that_have_no_value_yet(demo):
    size = {"type": "number", "label": "Size", "constraints": [{"range": {"min": 1}, "description": "Some."}]}
    inner = template({}, parameters={"key": {"type": "string", "hidden": True}})
    outer = template({"part": resource("inner.yaml", key="k")}, parameters={"size": size})
    shown = demo("POST", "/validate", {"template": outer, "files": {"inner.yaml": inner}}, show_nested=True)
    assert shown["Parameters"]["size"] == {
        "Type": "Number",
        "Label": "Size",
        "Description": "",
        "NoEcho": "false",
        "MinValue": 1,
        "ConstraintDescription": "Some.",
    }
    assert shown["NestedParameters"]["part"]["Parameters"]["key"]["NoEcho"] == "true"
    demo.refused("POST", "/validate", {"template": template({"v": resource("OS::Heat::Value", valve=1)})})
    share = {"template": template({"share": resource("OS::Manila::Share", share_protocol="NFS", size=1)})}
    assert demo.refused("POST", "/validate", share)["type"] == "ResourceTypeUnavailable"
    demo("POST", "/validate", share, ignore_errors="99001")


def test_a_refused_template_is_told_by_its_keys_and_leaves_no_stack(demo):
    inner = json.dumps(template({"v": resource("OS::Heat::Value", valve=1)}))
    for fields, kind, words in [
        ({"template": template({"a": server(image="ciros")})}, "", "resources.a.properties.image: "),
        ({"template": template({"a": value({"get_param": "p"})})}, "", "The Parameter (p) was not provided"),
        ({"template": template({}, parameters={"p": {"type": "json"}})}, "UserParameterMissing", "(p)"),
        ({"template": {"heat_template_version": "zed"}}, "InvalidTemplateVersion", "version is invalid"),
        ({"template": "resources:\n  a: [\n"}, "", "(template), line "),
        (
            {"template": template({"a": {"type": "in.yaml"}}), "files": {"in.yaml": inner}},
            "",
            "resources.a<in.yaml>.resources.v.properties.valve: ",
        ),
        (
            {"template": template({}), "environment": {"event_sinks": [{}]}},
            "StackValidationFailed",
            "event_sinks",
        ),
        ({"template": template({}), "converge": True}, "HTTPBadRequest", "converge"),
    ]:
        error = demo.refused("POST", "/stacks", {"stack_name": "app", **fields})
        assert error["type"] == (kind or "StackValidationFailed")
        assert words in error["message"]
    assert demo.names(show_deleted=True) == []


@pytest.mark.slow
def test_every_type_has_a_schema_and_a_template_that_validates(client):
    admin = client("admin")
    assert admin.get("/resource_types", name="OS::Heat::Rand") == {
        "resource_types": ["OS::Heat::RandomString"]
    }
    for name in admin.get("/resource_types")["resource_types"]:
        assert admin.get(f"/resource_types/{name}")["resource_type"] == name
        for form in ("hot", "cfn"):
            generated = admin.get(f"/resource_types/{name}/template", template_type=form)
            admin("POST", "/validate", {"template": generated})
    length = admin.get("/resource_types/OS::Heat::RandomString")["properties"]["length"]
    assert (length["default"], length["constraints"]) == (32, [{"range": {"min": 1, "max": 512}}])
    admin.refused("GET", "/resource_types/OS::Nova::Sever", status=404)


def test_each_version_lists_its_own_functions(demo):
    offered = {}
    for each in demo.get("/template_versions")["template_versions"]:
        for name in (each["version"], *each["aliases"]):
            listed = demo.get(f"/template_versions/{name}/functions", with_condition_func=True)
            offered[name.partition(".")[2]] = {entry["functions"] for entry in listed["template_functions"]}
    assert offered["wallaby"] == offered["2021-04-16"] >= {"yaql", "equals"}
    assert "Fn::Join" in offered["2013-05-23"] - offered["2014-10-16"]


@pytest.mark.parametrize(
    ("lacking", "name"),
    [
        ("load-balancer", "OS::Octavia::Listener"),
        ("object-store", "AWS::S3::Bucket"),
        ("object-store", "OS::Heat::SwiftSignalHandle"),
        ("trunk", "OS::Neutron::Trunk"),
    ],
)
def test_a_type_is_offered_only_with_its_service_and_extension(client, sandbox, lacking, name):
    before = client("demo").get("/resource_types")["resource_types"]
    sandbox.cloud.withheld.add(lacking)
    alt = client("alt")
    after = alt.get("/resource_types")["resource_types"]
    assert (name in before, name in after, "OS::Neutron::Net" in after) == (True, False, True)
    assert alt.refused("GET", f"/resource_types/{name}")["type"] == "ResourceTypeUnavailable"
    body = {"template": alt.get(f"/resource_types/{name}/template", template_type="hot")}
    assert alt.refused("POST", "/validate", body)["type"] == "ResourceTypeUnavailable"
    alt("POST", "/validate", body, ignore_errors="99001")


def test_types_and_their_generated_templates_are_described(demo):
    path = "/resource_types/OS::Heat::RandomString"
    shown = demo.get(path, with_description=True)
    length, value = shown["properties"]["length"]["description"], shown["attributes"]["value"]["description"]
    assert shown["description"].startswith("A secret that is generated")
    assert (length, value) == ("How many characters to generate.", "The generated secret.")
    nested = shown["properties"]["character_classes"]["schema"]["*"]["schema"]
    assert nested["class"]["description"] == "The name of the set."
    hot, cfn = (demo.get(f"{path}/template", template_type=form) for form in ("hot", "cfn"))
    assert hot["parameters"]["length"]["description"] == cfn["Parameters"]["length"]["Description"] == length
    assert hot["outputs"]["value"]["description"] == cfn["Outputs"]["value"]["Description"] == value


def test_types_are_listed_while_neutron_fails_and_a_retired_one_has_no_schema(demo, sandbox):
    fault = sandbox.inject("error_before", "network", path="/extensions", status=403)
    assert "OS::Neutron::Trunk" in demo.get("/resource_types")["resource_types"]
    assert fault.hits == 1
    assert demo.refused("GET", "/resource_types/OS::Heat::HARestarter")["type"] == "NotSupported"
