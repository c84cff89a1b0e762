"""What users are told of each built-in type."""

import re

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.descriptions import summary_of, with_nested_keys
from setpoint.model.schema import Attribute, Property
from setpoint.resources import heat_names
from setpoint.resources.catalog import Catalog


def descriptions():
    for kind in filter(None, map(Catalog().get, sorted(heat_names.WORKING))):
        yield kind.name, summary_of(kind)
        for schema in (kind.properties, CustomSyntax.of(kind).update_policy):
            yield from ((f"{kind.name} {path}", rule.description) for path, rule in with_nested_keys(schema))
        yield from (
            (f"{kind.name} attribute {key}", each.description) for key, each in kind.attributes.items()
        )


def test_every_type_property_and_attribute_has_a_short_sentence():
    found = dict(descriptions())
    assert "OS::Nova::Server networks[].port_extra_properties.allowed_address_pairs[].ip_address" in found
    assert [place for place, text in found.items() if not re.fullmatch(r"[^a-z\s].{3,110}\.", text)] == []


def test_a_description_is_no_part_of_what_a_schema_says():
    plain = Property("string", required=True)
    for described in (Property("string", "Its name.", required=True), plain.described("Its name.")):
        assert described.description == "Its name."
        assert (described, repr(described)) == (plain, repr(plain))
    assert Attribute("string", "Its name.") == Attribute("string")
