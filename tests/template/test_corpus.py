"""Every real template of the shared corpus, against the verdict that Heat gave."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.shared import SHARED, require
from tests.support.templates import CATALOG, checked, hot, problems_of

pytestmark = pytest.mark.slow

CORPUS = require(SHARED / "corpus")
CASES = [json.loads(line) for line in (CORPUS / "cases.jsonl").read_text().splitlines()]
HEAT = json.loads((CORPUS / "heat-types.json").read_text())
NOT_YET = re.compile("The resource type '(.+)' is not yet supported")


def errors_of(case, folder):
    """The parameters have types, so they go in an environment: the first, as files win in Heat."""
    root, values = CORPUS / case["root"], folder / "values.json"
    values.write_text(json.dumps({"parameters": case["parameters"]}))
    words = ["-t", root / case["template"], "-e", values]
    for name in case["environment_files"]:
        words += ["-e", root / name]
    return [problem for problem in problems_of(*words) if problem["severity"] == "error"]


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["verdict"] != "needs-url"], ids=lambda case: case["id"]
)
def test_gives_heats_verdict(case, tmp_path):
    errors = errors_of(case, tmp_path)
    assert all(error["file"] and error["line"] for error in errors)
    lacking = {name for name in case["resource_types"] if CATALOG.is_planned(name)}
    refused = {found[1] for error in errors if (found := NOT_YET.fullmatch(error["message"]))}
    if case["verdict"] == "valid":
        # A missing type is refused by its name, unless it is switched off, and leads to no other error.
        assert [error for error in errors if not NOT_YET.fullmatch(error["message"])] == []
        assert refused <= lacking
    elif case["error_class"] != "needs-older-nova":
        assert errors


def test_each_type_of_heats_that_is_missing_is_refused_by_name():
    for name in HEAT["types"]:
        if CATALOG.get(name) is None:
            (error,) = checked(hot(resources={"r": {"type": name}})).errors
            assert NOT_YET.fullmatch(error.message)[1] == name


LOADED = """
import sys
from setpoint.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""


def test_validating_the_largest_template_loads_no_cloud_or_database_library():
    def size(case):
        return sum(
            (CORPUS / case["root"] / name).stat().st_size for name in [case["template"], *case["files"]]
        )

    case = max((case for case in CASES if case["verdict"] == "valid"), key=size)
    words = ["validate", "--offline", "-t", CORPUS / case["root"] / case["template"]]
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
