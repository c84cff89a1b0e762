"""What a release's service had begun or queued is finished by this one. The files in `queues/` never change.

They are the state and the sandbox of a service that was shut down, and then took a request for each of the
stacks below. Their key and trusts open nothing else.
"""

import shutil
from pathlib import Path

import pytest

from setpoint.sandbox.server import Sandbox
from setpoint.store.store import Store
from tests.release.test_migration import older_database
from tests.support.service import running_service, tenant, until

pytestmark = pytest.mark.slow

ENDS = {
    "new": ("CREATE_COMPLETE", {"disk"}),
    "interrupted": ("CREATE_COMPLETE", {"box", "disk"}),
    "updated": ("UPDATE_COMPLETE", {"disk", "w"}),
    "deleted": ("DELETE_COMPLETE", set()),
    "restored": ("RESTORE_COMPLETE", {"box"}),
    "cancelled": ("ROLLBACK_COMPLETE", {"disk"}),
    "suspended": ("SUSPEND_COMPLETE", {"box"}),
    "saved": ("SNAPSHOT_COMPLETE", {"disk"}),
}


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
async def test_each_is_finished_once(database, tmp_path, request):
    shutil.copytree(Path(__file__).with_name("queues") / "0.1.0", tmp_path, dirs_exist_ok=True)
    state = tmp_path / "state.db"
    if database == "postgresql":
        state = older_database(request.getfixturevalue("postgresql"), state)
    with Store(state, tmp_path / "state.db.key", migrate=True) as store:
        assert store.operations.busy_stacks() == 9

    with Sandbox(tmp_path / "cloud.db").in_thread() as sandbox:
        async with running_service(sandbox, tmp_path, state=str(state)) as service:
            await until(lambda: not service.store.operations.busy_stacks())
            stacks = {name: await tenant(service, sandbox, name=name) for name in (*ENDS, "scaled")}
            assert {name: (stacks[name].root.state, set(stacks[name].ids())) for name in ENDS} == ENDS
            assert sum(path.startswith("group/") for path in stacks["scaled"].ids()) == 2
            assert (stacks["new"].root.tags, stacks["updated"].states()["disk"]) == (["a"], "CHECK_FAILED")
            made, restored = sandbox.inventory(), stacks["restored"].ids()["box"]
            assert [len(made[kind]) for kind in ("server", "volume", "backup")] == [3, 5, 1]
            assert [each["image_id"] for each in made["server"] if each["id"] == restored] == [
                made["image"][0]["id"]
            ]
