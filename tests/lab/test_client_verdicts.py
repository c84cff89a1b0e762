"""When the run of real clients fails."""

import pytest

from conformance.clients.__main__ import report


@pytest.mark.parametrize(
    ("on_heat", "here", "status"),
    [(["", ""], ["", ""], 0), (["", "no"], ["", "no"], 0), (["", ""], ["", "no"], 1), (["no"], ["no"], 1)],
    ids=["all pass", "Heat fails too", "only Heat passes", "the client passes nothing"],
)
def test_what_passes_on_heat_must_pass_here(on_heat, here, status):
    rows = [("client", "case", list(pair)) for pair in zip(on_heat, here, strict=True)]
    assert report(rows, ["Heat", "Setpoint"]) == status
