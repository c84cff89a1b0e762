"""A stack belongs to a project and a region, whatever the auth URL and the catalog say."""

import asyncio
from types import SimpleNamespace

import pytest

import setpoint
from setpoint.model.operations import StackExists
from setpoint.sandbox.server import Sandbox
from tests.support.command import Command
from tests.support.rig import STACK, Rig, template
from tests.support.service import running_service, tenant
from tests.support.volumes import volume

DISK = {"disk": volume()}


def respelled(config):
    auth = config["auth"]
    return config | {"auth": auth | {"auth_url": auth["auth_url"].replace("127.0.0.1", "localhost")}}


@pytest.fixture
def sandbox():
    with (cloud := Sandbox()).in_thread():
        yield cloud


@pytest.fixture
def log_in(monkeypatch, tmp_path):
    """Sets the variables that the Python API reads, and gives the template of one volume."""
    monkeypatch.setenv("SETPOINT_STATE", str(tmp_path / "state.db"))
    monkeypatch.delenv("OS_CLOUD", raising=False)

    def use(sandbox, **variables):
        for name, value in (sandbox.environ() | variables).items():
            monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name, raising=False)
        return Command(tmp_path).write("disk.yaml", template(DISK))

    return use


async def test_another_spelling_of_the_auth_url_finds_the_stack(any_rig, tmp_path):
    await any_rig.up(DISK)
    other = Rig(respelled(any_rig.config), any_rig.state.parent, any_rig.sandbox)
    async with other.stacks() as stacks:
        await stacks.tell_clouds_apart()
        assert stacks.exists(STACK)
    assert (await other.plan(DISK)).changes == ()
    await other.destroy()
    assert (await any_rig.census())["volume"] == 0


async def test_two_spellings_that_create_at_once_make_one_stack(rig):
    other = Rig(respelled(rig.config), rig.state.parent, rig.sandbox)
    async with rig.stacks() as one, other.stacks() as two:
        assert one.root(STACK).key == two.root(STACK).key


@pytest.mark.slow
async def test_a_service_keeps_its_stacks_when_its_auth_url_changes(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        await demo.ends(demo.create(DISK), "CREATE_COMPLETE")
    moved = SimpleNamespace(cloud_config=lambda user: respelled(sandbox.cloud_config(user)))
    async with running_service(moved, tmp_path) as service:
        demo = await tenant(service, sandbox)
        assert [root.name for root in service.roots(project_id=None)] == [STACK]
        with pytest.raises(StackExists):
            await demo.create(DISK)
        await demo.ends(demo.delete(), "DELETE_COMPLETE")
    assert sandbox.inventory()["volume"] == []


@pytest.mark.slow
def test_two_clouds_with_one_project_id_keep_their_stacks_apart(sandbox, log_in, tmp_path):
    with (twin := Sandbox()).in_thread():
        assert twin.project_id() == sandbox.project_id()
        setpoint.apply(setpoint.plan("web", log_in(sandbox)))
        plan = setpoint.plan("web", log_in(twin))
        assert "another cloud's" in plan.warnings[0]
        setpoint.apply(plan)
        assert [len(Command(tmp_path, each).json("list")) for each in (twin.environ(), {})] == [1, 2]
        setpoint.destroy("web")
        setpoint.destroy("web")
        assert [len(each.inventory()["volume"]) for each in (sandbox, twin)] == [1, 0]
        assert setpoint.plan("web", log_in(sandbox)).changes == ()


async def add_region(admin, region):
    """A second name for the same services, which comes later in the catalog."""
    await admin.request("identity", "post", "/regions", {"region": {"id": region}})
    for kind in ("compute", "block-storage"):
        async with admin.cloud() as cloud:
            url = cloud.service(kind).root.replace(cloud.login.project_id, admin.sandbox.project_id())
        service = await admin.request(
            "identity", "post", "/services", {"service": {"type": kind, "name": kind}}
        )
        endpoint = {
            "service_id": service["service"]["id"],
            "interface": "public",
            "region_id": region,
            "url": url,
        }
        await admin.request("identity", "post", "/endpoints", {"endpoint": endpoint})


@pytest.mark.slow
def test_a_login_with_no_region_finds_the_stack_in_any(sandbox, log_in, tmp_path):
    asyncio.run(add_region(Rig(sandbox.cloud_config("admin"), tmp_path / "admin", sandbox), "Second"))
    setpoint.apply(setpoint.plan("web", log_in(sandbox, OS_REGION_NAME="Second")))
    file = log_in(sandbox, OS_REGION_NAME="")
    assert setpoint.plan("web", file).changes == ()
    assert Command(tmp_path, sandbox.environ() | {"OS_REGION_NAME": ""}).ids("web")["disk"]

    setpoint.apply(setpoint.plan("web", log_in(sandbox), ignore_existing=True))
    with pytest.raises(setpoint.InvalidInput, match="2 stacks named 'web'"):
        setpoint.plan("web", log_in(sandbox, OS_REGION_NAME=""))


@pytest.mark.slow
def test_the_command_stops_at_what_a_lost_state_left_and_can_be_told_to_go_on(sandbox, tmp_path):
    command = Command(tmp_path, sandbox.environ())
    up = ("up", "web", "-t", command.write("disk.yaml", template(DISK)), "--yes")
    command(*up)
    (tmp_path / "state.db").write_bytes(b"")
    assert "is empty, but has been in use" in command(*up, status=1).stderr
    (tmp_path / "state.db").unlink()
    refused = command(*up, status=1)
    assert "its key is there" in refused.stderr
    assert sandbox.inventory()["volume"][0]["id"] in refused.stdout + refused.stderr
    command(*up, "--ignore-existing")
    assert len(sandbox.inventory()["volume"]) == 2
