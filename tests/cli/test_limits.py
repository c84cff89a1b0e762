"""The command counts a stack as it grows, and leaves what is there alone."""

import pytest

from tests.support.groups import group, later
from tests.support.rig import template


@pytest.mark.slow
@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_counts_that_are_known_late_stop_at_the_limit(setpoint, database, request, tmp_path):
    if database == "PostgreSQL":
        url = request.getfixturevalue("postgresql").new_database()
        setpoint.environ |= {"SETPOINT_STATE": url, "SETPOINT_KEY_FILE": str(tmp_path / "key")}
    setpoint("up", "app", "-t", setpoint.write("small.yaml", template({"old": group(2)})), "--yes")
    before = setpoint.ids("app")
    late, count = later(1_000)
    large = setpoint.write("large.yaml", template(late | {"g": group(count, group(count))}))
    failed = setpoint("up", "app", "-t", large, "--yes", status=1)
    assert "limit of 100,000 resources" in failed.stdout + failed.stderr
    after = setpoint.ids("app")
    assert (after.keys() - before.keys(), after | before) == ({"late", "g"}, after)

    refusal = setpoint("plan", "app", "-t", large, status=2).stderr
    assert "large.yaml:" in refusal
    assert "limit of 100,000 resources" in refusal
    setpoint("destroy", "app", "--yes")
