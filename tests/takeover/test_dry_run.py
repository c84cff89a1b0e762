"""A dry run creates nothing, not even an empty state."""

import psycopg
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_state_that_does_not_exist_is_not_created(heat, admin, tmp_path, database, request):
    heat.network_stack("web")
    admin.environ["XDG_DATA_HOME"] = str(tmp_path / "data")
    if database == "postgresql":
        admin.environ["SETPOINT_STATE"] = request.getfixturevalue("postgresql").new_database()
    before = set(tmp_path.rglob("*"))

    report = admin.json("admin", "takeover", "--heat-config", heat.config, "--dry-run")

    assert [each["result"] for each in report["stacks"]] == ["ready"]
    assert set(tmp_path.rglob("*")) == before
    if database == "postgresql":
        with psycopg.connect(admin.environ["SETPOINT_STATE"]) as connection:
            assert not connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_a_state_that_exists_is_read(heat, admin):
    heat.network_stack("web")
    admin(*(words := ("admin", "takeover", "--yes", "--heat-config", heat.config)))
    assert [each["result"] for each in admin.json(*words, "--dry-run")["stacks"]] == ["already here"]
