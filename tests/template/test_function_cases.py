"""The small cases of the shared corpus, each against the answer that Heat gave."""

import json

import pytest

from setpoint.model.problems import InvalidInput
from setpoint.model.values import reveal
from setpoint.template.stack import load
from setpoint.template.validation import validate
from tests.support.shared import SHARED, require
from tests.support.templates import CATALOG, IDENTITY, ValueFacts, bundle

CASES = [json.loads(line) for line in require(SHARED / "corpus/functions.jsonl").read_text().splitlines()]


def outcome(case):
    environments = [case["environment"]] if "environment" in case else []
    given = bundle(case["template"], case.get("files"), environments, case["parameters"])
    if validate(given, CATALOG, IDENTITY).errors:
        return {"result": "rejected"}
    stack = load(given, CATALOG, IDENTITY)
    try:
        facts = ValueFacts(stack)
    except InvalidInput:
        return {"result": "create-failed"}
    facts.zones = case.get("availability_zones", ())
    found = {"result": "created", "outputs": {}}
    for name in stack.outputs:
        try:
            found["outputs"][name] = reveal(stack.output(name, facts))
        except InvalidInput:
            found.setdefault("output_errors", []).append(name)
    return found


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_gives_heats_result(case):
    expected = dict(case["expect"])
    accident = expected.pop("heat_accident", False) or case.get("heat_accident")
    found = outcome(case)
    if not (accident and found["result"] == "created" and "output_errors" not in found):
        # As text, so that 1, 1.0 and true differ.
        assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)
