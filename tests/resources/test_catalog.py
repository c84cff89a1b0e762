import re
import subprocess
import sys
from pathlib import Path

import pytest

import setpoint.resources
from setpoint.cloud.kinds import KINDS, UNCHECKED
from setpoint.model.capabilities import with_capabilities
from setpoint.model.problems import InvalidInput
from setpoint.resources.catalog import Catalog
from tests.support.shared import heat_types

PLUGIN = """
from setpoint.model.resource_type import ResourceType

class Widget(ResourceType):
    name = "Acme::Widget"

class Impostor(ResourceType):
    name = "OS::Heat::Value"

class Sleeper(ResourceType):
    name = "Acme::Sleeper"

    async def suspend(self, context):
        pass
"""
ENTRY_POINTS = """
[setpoint.resources]
Acme::Widget = acme_types:Widget
Acme::Misnamed = acme_types:Widget
Acme::Missing = acme_types:Nothing
Acme::Sleeper = acme_types:Sleeper
OS::Heat::Value = acme_types:Impostor
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "acme_types.py").write_text(PLUGIN)
    info = tmp_path / "acme_types-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: acme-types\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)


def modules_loaded_by(statement):
    script = f"from setpoint.resources.catalog import Catalog; {statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_every_listed_type_is_found_by_its_name():
    catalog = Catalog()
    assert {"OS::Heat::None", "AWS::EC2::Volume"} <= set(catalog.names())
    assert [catalog.get(name).name for name in catalog.names()] == catalog.names()


@pytest.mark.parametrize(
    "name",
    [
        "",
        "OS::",
        "OS::Heat",
        "os::heat::value",
        "OS::Heat::Config",
        "OS::Catalog",
        "../x.yaml",
        "Heat::Value",
    ],
)
def test_other_names_are_not_types(name):
    assert Catalog().get(name) is None
    assert not Catalog().is_planned(name)


def test_a_retired_type_is_accepted_but_not_offered():
    catalog = Catalog()
    assert catalog.get("OS::Neutron::Pool").accepts_anything
    assert "OS::Neutron::Pool" not in catalog.names()


def test_only_the_type_that_is_asked_for_is_loaded():
    loaded = modules_loaded_by("Catalog().get('OS::Heat::Value')")
    assert "setpoint.resources.heat.value" in loaded
    assert not loaded & {
        "setpoint.resources.cinder",
        "setpoint.resources.heat.random_string",
        "importlib.metadata",
    }


def test_no_type_loads_a_heavy_library():
    loaded = modules_loaded_by(f"list(map(Catalog().get, {Catalog().names()}))")
    assert not loaded & {"aiohttp", "cryptography", "sqlalchemy", "yaql"}


def test_a_package_can_add_a_type_but_not_override_one(plugin):
    catalog = Catalog()
    assert type(catalog.get("Acme::Widget")).__module__ == "acme_types"
    assert "Acme::Widget" in catalog.names()
    assert type(catalog.get("OS::Heat::Value")).__module__ == "setpoint.resources.heat.value"


@pytest.mark.parametrize("name", ["Acme::Misnamed", "Acme::Missing"])
def test_a_faulty_plugin_is_named(plugin, name):
    with pytest.raises(InvalidInput, match="acme_types:"):
        Catalog().get(name)


def test_a_plugin_with_half_of_a_capability_is_told_what_it_lacks(plugin):
    with pytest.raises(InvalidInput, match=r"acme_types:Sleeper.*must also define resume"):
        Catalog().get("Acme::Sleeper")


def test_a_built_in_type_lists_every_capability_of_which_it_has_a_member():
    catalog = Catalog()
    classes = [type(catalog.get(name)) for name in catalog.names()]
    assert [each.name for each in classes if with_capabilities(each) is not each] == []


def test_every_built_in_type_is_one_of_heats_and_is_in_the_file_of_its_name():
    files = Path(setpoint.resources.__file__).parent.rglob("*.py")
    declared = {
        name for file in files for name in re.findall(r'^    name = "(\w+::[\w:]+)"', file.read_text(), re.M)
    }
    assert len(declared) > 100
    assert {name for name in declared if Catalog().get(name) is None} == set()
    heats = heat_types()
    assert set(Catalog().names()) - set(heats) == set(), "A type that Heat lacks is a plug-in."


def test_every_kind_that_a_type_refers_to_can_be_looked_up():
    def kinds(schema):
        yield schema.refers_to
        for inner in (*(schema.properties or {}).values(), *filter(None, [schema.items])):
            yield from kinds(inner)

    types = map(Catalog().get, Catalog().names())
    named = {kind for each in types for schema in each.properties.values() for kind in kinds(schema)}
    assert named - {None, *KINDS, *UNCHECKED} == set(), "Add it to cloud/kinds.py."
