"""What a stack's bundle takes from a site's folder of environments."""

import json

import pytest

from setpoint.model.bundle import ENVIRONMENT, TEMPLATE, Bundle
from setpoint.model.problems import InvalidInput
from setpoint.resources.catalog import Catalog
from setpoint.service.global_environments import GlobalEnvironments
from setpoint.template.library import Library
from tests.support.rig import template


def with_global_environments(given, folder):
    return GlobalEnvironments.read(folder).under(given, Catalog())


def bundle(*types, registry=None, files=None, **sections):
    resources = {f"r{index}": {"type": name} for index, name in enumerate(types)}
    own = {
        TEMPLATE: json.dumps(template(resources, **sections)),
        ENVIRONMENT: json.dumps({"resource_registry": registry or {}}),
    }
    return Bundle(TEMPLATE, own | (files or {}), [ENVIRONMENT])


def resolved(bundle, name):
    return Library(bundle, Catalog()).registry.resolve(name, "r0").name


@pytest.fixture
def inner(tmp_path):
    (file := tmp_path / "inner.yaml").write_text(json.dumps(template({"r": {"type": "Site::Nothing"}})))
    return file.as_uri()


@pytest.fixture
def folder(tmp_path, inner):
    (folder := tmp_path / "environment.d").mkdir()
    (folder / "10-site.yaml").write_bytes(
        "\ufeffresource_registry:\r\n"
        "  Site::Nothing: OS::Heat::Value\r\n"
        "  Site::Gone: OS::Heat::None\r\n"
        "  Site::Net::*: OS::Neutron::*\r\n"
        f"  Site::Inner: {inner}\r\n".encode()
    )
    (folder / "20-later").write_text("resource_registry: {Site::Nothing: OS::Heat::None, Site::Gone: null}")
    (folder / ".hidden").write_text("[")
    return folder


def test_a_stack_copies_only_what_it_uses(folder, inner):
    copied = with_global_environments(bundle("Site::Inner", "Site::Net::Port", "Site::Gone"), folder)
    assert Library(copied, Catalog()).environment.types == {
        "Site::Inner": inner,
        "Site::Nothing": "OS::Heat::None",
        "Site::Net::Port": "OS::Neutron::Port",
    }
    assert inner in copied.files
    assert with_global_environments(copied, folder) == copied
    assert with_global_environments(plain := bundle("OS::Heat::None"), folder) == plain
    assert with_global_environments(plain, folder / "missing") == plain


@pytest.mark.parametrize(
    ("registry", "name", "expected"),
    [
        ({"Site::Nothing": "OS::Heat::Value"}, "Site::Nothing", "OS::Heat::Value"),
        ({"Site::*": "OS::Heat::Value"}, "Site::Nothing", "OS::Heat::Value"),
        ({"Site::Net::Port": "OS::Heat::Value"}, "Site::Net::Port", "OS::Heat::Value"),
        ({"resources": {"r0": {"Site::Nothing": "OS::Heat::Value"}}}, "Site::Nothing", "OS::Heat::Value"),
        ({"My::Port": "Site::Net::Port"}, "My::Port", "OS::Neutron::Port"),
        ({"My::*": "Site::*"}, "My::Nothing", "OS::Heat::None"),
        ({"Site::Net::Port": "OS::Neutron::*"}, "Site::Net::Port", "OS::Neutron::Port"),  # As Heat stores it.
    ],
)
def test_the_stack_s_own_registry_comes_first(folder, registry, name, expected):
    assert resolved(with_global_environments(bundle(name, registry=registry), folder), name) == expected


def test_a_type_may_come_from_a_parameter(folder):
    parameters = {"steps": {"type": "comma_delimited_list", "default": "OS::Heat::None,Site::Net::Net"}}
    copied = with_global_environments(bundle(parameters=parameters), folder)
    assert resolved(copied, "Site::Net::Net") == "OS::Neutron::Net"


JOINED = {"list_join": ["::", ["OS", "Heat", "RandomString"]]}


def holding(kind, properties):
    return bundle(files={TEMPLATE: json.dumps(template({"r0": {"type": kind, "properties": properties}}))})


@pytest.mark.parametrize(
    ("kind", "properties"),
    [
        ("OS::Heat::ResourceGroup", {"resource_def": {"type": JOINED}}),
        ("OS::Heat::ResourceGroup", {"resource_def": {"map_merge": [{"type": JOINED}]}}),
        ("OS::Heat::ResourceGroup", {"if": [True, {"resource_def": {"type": JOINED}}, {}]}),
        ("OS::Heat::ResourceChain", {"resources": ["OS::Heat::None", JOINED]}),
        ("OS::Heat::ResourceChain", {"resources": {"list_concat": [[JOINED]]}}),
        ("OS::Heat::Stack", {"template": {"str_replace": {"template": "T", "params": {"T": JOINED}}}}),
        (
            "OS::Heat::AutoScalingGroup",
            {"resource": {"type": "OS::Heat::ResourceChain", "properties": {"resources": [JOINED]}}},
        ),
    ],
)
def test_a_mapping_applies_to_a_type_that_a_function_assembles(folder, inner, kind, properties):
    registry = {"OS::Heat::RandomString": "Site::Inner", "OS::Cinder::*": "OS::Heat::None"}
    (folder / "30-more").write_text(json.dumps({"resource_registry": registry}))
    copied = with_global_environments(holding(kind, properties), folder)
    assert resolved(copied, "OS::Heat::RandomString") == inner and inner in copied.files
    assert resolved(copied, "OS::Cinder::Volume") == "OS::Heat::None"
    assert resolved(copied, "Site::Net::Port") == "OS::Neutron::Port"
    assert with_global_environments(copied, folder) == copied


@pytest.mark.parametrize("member", ["OS::Heat::None", {"get_param": "kind"}])
def test_a_group_whose_type_is_written_out_copies_nothing_more(folder, member):
    asked = holding("OS::Heat::ResourceGroup", {"resource_def": {"type": member}})
    assert with_global_environments(asked, folder) == asked


def test_no_file_is_read_but_the_templates_that_the_registry_names(folder, inner, tmp_path):
    (private := tmp_path / "private.yaml").write_text("heat_template_version: newton")
    (tmp_path / "inner.yaml").write_text(json.dumps(template({"r": {"type": "private.yaml"}})))
    asked = bundle("Site::Inner", private.as_uri(), registry={"Mine": private.as_uri()})
    assert [url for url in with_global_environments(asked, folder).files if "file:" in url] == [inner]


def test_a_template_that_the_stack_has_is_kept(folder, inner):
    asked = bundle("Site::Inner", files={inner: "heat_template_version: newton"})
    assert with_global_environments(asked, folder).files[inner] == "heat_template_version: newton"


def test_mappings_like_those_that_heat_ships_change_nothing(tmp_path):
    registry = {
        "OS::Quantum*": "OS::Neutron*",
        "OS::Ceilometer::Alarm": "OS::Aodh::Alarm",
        "AWS::RDS::DBInstance": (tmp_path / "absent" / "database.yaml").as_uri(),
    }
    (tmp_path / "default.yaml").write_text(json.dumps({"resource_registry": registry}))
    asked = bundle("OS::Quantum::Net", "OS::Ceilometer::Alarm", "AWS::RDS::DBInstance")
    assert with_global_environments(asked, tmp_path) == asked
    [warning] = GlobalEnvironments.read(tmp_path).warnings
    assert warning.message.startswith("AWS::RDS::DBInstance is not mapped. Cannot read")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Ours.\nresource_registy: {}", "Unknown environment section"),
        ("resource_registry:\n  A: b: c", "Broken YAML"),
        ("resource_registry:\n  resources: {web: {hooks: pre-create}}", "entries for single resources"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    (file := tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=message) as raised:
        GlobalEnvironments.read(tmp_path)
    at = raised.value.problems[0].position
    assert (at.file, at.line) == (file.as_uri(), 2)
