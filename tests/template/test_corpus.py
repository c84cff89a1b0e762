"""Every real template of the shared corpus, against the verdict that Heat gave."""

import json
import re

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main
from tests.support.shared import SHARED, require
from tests.support.templates import CATALOG, checked, hot

CORPUS = require(SHARED / "corpus")
CASES = [json.loads(line) for line in (CORPUS / "cases.jsonl").read_text().splitlines()]
HEAT = json.loads((CORPUS / "heat-types.json").read_text())
NOT_YET = re.compile("The resource type '(.+)' is not yet supported")


def errors_of(case, folder):
    """The parameters have types, so they go in an environment: the first, as files win in Heat."""
    root, values = CORPUS / case["root"], folder / "values.json"
    values.write_text(json.dumps({"parameters": case["parameters"]}))
    words = ["validate", "--offline", "-f", "json", "-t", root / case["template"], "-e", values]
    for name in case["environment_files"]:
        words += ["-e", root / name]
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    report = json.loads(result.stdout)
    errors = [problem for problem in report["problems"] if problem["severity"] == "error"]
    assert (result.exit_code, report["valid"]) == ((2, False) if errors else (0, True))
    return errors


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
