"""Every type in the catalog against the schema that Heat 27 reports for it."""

import json
from dataclasses import asdict

import pytest

from setpoint.model import schema
from setpoint.model.capabilities import CustomSyntax
from setpoint.resources import heat_names
from setpoint.resources.catalog import Catalog
from tests.support.shared import heat_types, needs_third_party, third_party_cases

HEAT = heat_types()
CATALOG = Catalog()
IMPLEMENTED = [name for name in CATALOG.names() if name in HEAT]

# Where a schema differs from Heat's on purpose.
DIFFERENCES = {
    # Heat gives the groups no schema, and resolves their names in code.
    **{
        name: {
            f"{key}.*.type": "string",
            f"{key}.*.status": "supported",
            f"{key}.*.implemented": True,
            f"{key}.*.constraints": set(),
            **{f"{key}.*.{fact}": False for fact in ("required", "update_allowed", "immutable")},
        }
        for name, key in (
            ("OS::Neutron::Port", "security_groups"),
            ("AWS::EC2::NetworkInterface", "GroupSet"),
        )
    },
    # It is extended, where Heat replaces it with an empty one.
    "OS::Manila::Share": {"size.update_allowed": True},
    # A change replaces the attachment, which loses nothing, rather than being refused.
    "AWS::EC2::VolumeAttachment": {f"{key}.immutable": False for key in ("InstanceId", "VolumeId", "Device")},
}


def our_constraint(constraint):
    match constraint:
        case schema.AllowedValues(values):
            return {"allowed_values": list(values)}
        case schema.AllowedPattern(pattern):
            return {"allowed_pattern": pattern}
        case schema.Custom(name):
            return {"custom_constraint": name}
    limits = {key: value for key, value in asdict(constraint).items() if key != "description"}
    return {type(constraint).__name__.lower(): {key: n for key, n in limits.items() if n is not None}}


def in_heats_form(declared):
    constraints = [our_constraint(each) for each in declared.constraints]
    return {
        "type": declared.kind,
        "required": declared.required,
        "update_allowed": declared.updatable,
        "immutable": declared.immutable,
        "default": declared.default,
        "status": declared.status,
        "implemented": declared.implemented,
        "constraints": constraints,
        "refers_to": declared.refers_to,
        "properties": {key: in_heats_form(each) for key, each in (declared.properties or {}).items()},
        "items": declared.items and in_heats_form(declared.items),
    }


def canonical(constraint):
    if "allowed_values" in constraint:
        return json.dumps(sorted(constraint["allowed_values"], key=str))
    return json.dumps(
        {key: value for key, value in constraint.items() if key != "description"}, sort_keys=True
    )


def facts(properties, prefix=""):
    """A flat map, so that a failure names the one fact that differs."""
    flat = {}
    for key, each in properties.items():
        path = prefix + key
        for fact in ("type", "required", "update_allowed", "immutable", "default"):
            flat[f"{path}.{fact}"] = each.get(fact)
        flat[f"{path}.status"] = each.get("status", "supported")
        flat[f"{path}.implemented"] = each.get("implemented", True)
        flat[f"{path}.constraints"] = {canonical(constraint) for constraint in each.get("constraints", [])}
        flat[f"{path}.refers_to"] = each.get("refers_to")
        flat.update(facts(each.get("properties", {}), f"{path}."))
        flat.update(facts({"*": each["items"]} if each.get("items") else {}, f"{path}."))
    return flat


def differences(declared, heats, intended=None):
    ours = facts({key: in_heats_form(each) for key, each in declared.items()})
    theirs = facts(heats) | (intended or {})
    for path in [path.removesuffix(".refers_to") for path in ours if path.endswith(".refers_to")]:
        # Heat also resolves some names by a translation rule, which its schema does not show.
        if kind := ours[f"{path}.refers_to"]:
            expected = theirs.get(f"{path}.constraints", set())
            if any("custom_constraint" in constraint for constraint in expected):
                ours[f"{path}.constraints"].add(canonical({"custom_constraint": kind}))
            ours[f"{path}.refers_to"] = None
    paths = sorted(ours.keys() | theirs.keys())
    return [
        f"{path}: {ours.get(path)!r} here, {theirs.get(path)!r} in Heat"
        for path in paths
        if ours.get(path) != theirs.get(path)
    ]


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_properties_are_heats(name):
    assert differences(CATALOG.get(name).properties, HEAT[name]["properties"], DIFFERENCES.get(name)) == []


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_attributes_are_heats(name):
    ours = {key: (each.kind, each.status) for key, each in CATALOG.get(name).attributes.items()}
    theirs = {
        key: (each.get("type", "any"), each.get("status", "supported"))
        for key, each in HEAT[name]["attributes"].items()
        if key != "show"
    }
    assert ours == theirs


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_status_and_update_policy_are_heats(name):
    kind, heats = CATALOG.get(name), HEAT[name]
    assert (kind.status, kind.accepts_anything) == (heats["status"], heats.get("accepts_anything", False))
    assert differences(CustomSyntax.of(kind).update_policy, heats.get("update_policy", {})) == []


@needs_third_party
def test_nearly_every_real_template_has_all_its_types():
    cases = third_party_cases()
    valid = [case["resource_types"] for case in cases if case["verdict"] == "valid"]
    complete = [names for names in valid if not any(map(CATALOG.is_planned, names))]
    assert len(valid) == 434
    assert len(complete) >= 420


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_a_type_of_a_service_declares_it(name):
    """So that a cloud without the service is found out by the plan."""
    assert CATALOG.get(name).service or CATALOG.get(name).local or HEAT[name].get("service") in (None, "heat")


def test_every_name_of_heats_is_implemented_retired_or_planned():
    assert set(HEAT) == heat_names.WORKING | heat_names.RETIRED
    for name, heats in HEAT.items():
        kind = CATALOG.get(name)
        assert CATALOG.is_planned(name) == (kind is None), name
        retired = heats.get("accepts_anything", False) and heats["status"] != "supported"
        assert retired == (kind is not None and kind.status == "retired"), name
