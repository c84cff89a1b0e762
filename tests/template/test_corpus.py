"""Other projects' templates, against the verdict that Heat gave and its reason."""

import json
import subprocess
import sys

import pytest

from setpoint.client.checking import ANY_STACK, with_the_rest
from setpoint.client.inputs import read_bundle
from setpoint.model.problems import InvalidInput
from setpoint.template.validation import validate
from tests.support.shared import THIRD_PARTY, heat_types, needs_third_party, third_party_cases
from tests.support.templates import CATALOG

CASES = [case for case in third_party_cases() if case["verdict"] != "needs-url"]

# The class of Heat's first error, and the codes of the problems that mean the same.
CODES = {
    "yaml-syntax": {"syntax"},
    "missing-file": {"unreadable file"},
    "unknown-section": {"unknown section"},
    "unknown-resource-type": {"unknown type"},
    "unknown-property": {"property name"},
    "required-property-missing": {"missing property"},
    "property-wrong-type": {"property type", "not an integer"},
    "property-value-rejected": {"property value"},
    "resource-rule": {"property rule"},
    "unknown-attribute": {"no attribute"},
    "reference-to-missing-resource": {"no resource"},
    "dependency-cycle": {"cycle"},
    "bad-parameter-definition": {"parameter type", "unknown parameter key"},
    # Heat says "was not provided" of an undeclared parameter too.
    "parameter-without-value": {"no value", "no parameter"},
}
# Setpoint accepts what Heat refuses only with a recent Nova. Both refuse a second error in this one.
SECOND_ERRORS = {"SUSE/caasp-openstack-heat-templates:caasp-stack.yaml": ["str_replace"]}


def errors_of(case, folder):
    """The parameters have types, so they go in an environment: the first, as files win in Heat."""
    root, values = THIRD_PARTY / case["root"], folder / "values.json"
    values.write_text(json.dumps({"parameters": case["parameters"]}))
    environments = [str(values), *(str(root / name) for name in case["environment_files"])]
    try:
        bundle = read_bundle(str(root / case["template"]), environments, [], [])
    except InvalidInput as error:
        problems = with_the_rest(error, offline=True)
    else:
        problems = validate(bundle, CATALOG, ANY_STACK, offline=True).problems
    return [problem for problem in problems if not problem.warning]


@needs_third_party
def test_the_templates_are_there():
    assert {case["verdict"] for case in CASES} == {"valid", "invalid"}


@needs_third_party
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_gives_heats_verdict_for_heats_reason(case, tmp_path):
    errors = errors_of(case, tmp_path)
    assert all(error.position for error in errors)
    # A type that is not implemented is refused by its name, and leads to no other error.
    lacking = {
        ("unavailable type", name, "planned") for name in case["resource_types"] if CATALOG.is_planned(name)
    }
    errors = [error for error in errors if error.code not in lacking]
    if case["verdict"] == "valid" or case["error_class"] == "needs-older-nova":
        assert [error.message.partition(":")[0] for error in errors] == SECOND_ERRORS.get(case["id"], [])
    else:
        # Heat stops at its first error, and Setpoint reports them all.
        assert CODES[case["error_class"]] & {error.code[0] for error in errors if error.code}, errors


def test_every_type_of_heats_is_known():
    assert [name for name in heat_types() if CATALOG.get(name) is None] == []


LOADED = """
import sys
from setpoint.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""


@needs_third_party
@pytest.mark.slow
def test_validating_the_largest_template_loads_no_cloud_or_database_library():
    def size(case):
        return sum(
            (THIRD_PARTY / case["root"] / name).stat().st_size for name in [case["template"], *case["files"]]
        )

    case = max((case for case in CASES if case["verdict"] == "valid"), key=size)
    words = ["validate", "--offline", "-t", THIRD_PARTY / case["root"] / case["template"]]
    ran = subprocess.run([sys.executable, "-c", LOADED, *words], capture_output=True, text=True, check=True)
    # The command puts an empty stand-in under this name. The real package has modules below it.
    loaded = {name.partition(".")[0] for name in ran.stdout.split() if name != "openstack"}
    assert "yaml" in loaded
    heavy = {
        "aiohttp",
        "openstack",
        "keystoneauth1",
        "requests",
        "sqlalchemy",
        "alembic",
        "psycopg",
        "sqlite3",
    }
    assert loaded & heavy == set()
