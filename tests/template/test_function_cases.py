"""The small cases of the corpus, each against the answer that Heat gave."""

import json

import pytest

from tests.support.shared import CORPUS
from tests.support.templates import bundle, outcome

CASES = [json.loads(line) for line in (CORPUS / "functions.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_gives_heats_result(case):
    expected = dict(case["expect"])
    accident = expected.pop("heat_accident", False) or case.get("heat_accident")
    environments = [case["environment"]] if "environment" in case else []
    given = bundle(case["template"], case.get("files"), environments, case["parameters"])
    found = outcome(given, case.get("availability_zones", ()))
    if not (accident and found["result"] == "created" and "output_errors" not in found):
        # As text, so that 1, 1.0 and true differ.
        assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)
