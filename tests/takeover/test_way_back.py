"""A release after a takeover, with Heat down and then up again."""

import re
import shlex

import pytest

from tests.support.api import api_in_thread, sandbox_client
from tests.support.command import Command
from tests.support.guests import resource
from tests.support.rig import template

pytestmark = pytest.mark.slow

NET = {"net": resource("OS::Neutron::Net")}


class Site:
    """A stack `web` that was taken over. A service on another state stands in for Heat's API."""

    def __init__(self, database, api, admin, sandbox):
        self.database, self.api, self.admin = database, api, admin
        self.down = Command(database.path.parent, sandbox.environ("demo"))
        self.up = Command(
            database.path.parent, sandbox.environ("demo") | {"OS_ORCHESTRATION_ENDPOINT_OVERRIDE": api.url}
        )
        path = api.create(NET, "web")
        self.id = database.stack("web", database.template(NET), id=path.rpartition("/")[2])
        database.resource(self.id, "net", api.resources(path)["net"]["physical_resource_id"], {})

    def take_over(self, status=0):
        words = "admin", "takeover", "--heat-config", self.database.config, "--yes"
        return self.admin.json(*words, status=status)["stacks"][0]

    def listed(self, *options):
        return [each["since_takeover"] for each in self.admin.json("admin", "stacks", "list", *options)]

    def advice(self):
        """The words of the two commands with which a takeover refuses the stack, once Heat has changed it."""
        self.database.check(self.id)
        commands = re.findall("`(.*?)`", self.take_over(status=1)["problems"][0])
        return [[*shlex.split(each)[1:], "--yes"] for each in commands]


@pytest.fixture
def site(heat, admin, sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr("setpoint.api.routes.status.build_revision", lambda _state: "27.0.0")
    (folder := tmp_path / "api").mkdir()
    with api_in_thread(sandbox, folder, state=str(folder / "state.db"), enable_stack_abandon=True) as address:
        yield Site(heat, sandbox_client(address, sandbox), admin, sandbox)


def test_a_forced_release_is_finished_once_heat_is_back(site, sandbox):
    site.take_over()
    site.down(
        "up",
        "web",
        "-t",
        site.down.write("web.json", template(NET | {"salt": resource("RandomString")})),
        "--yes",
    )
    _forget, release = site.advice()

    said = site.down(*release).stdout
    assert "has not let go" in said and "alone" not in said
    assert site.take_over()["result"] == "already here" and site.listed("--changed") == ["forced"]
    site.admin("admin", "register", "https://new.example.org", "--yes")
    assert site.api.names() == ["web"]

    made = sandbox.inventory()["network"]
    assert "alone" in site.up("import", "web", "--release", "--yes").stdout
    assert (site.api.names(), sandbox.inventory()["network"]) == ([], made)
    assert (site.listed(), site.listed("--changed")) == (["released"], [])


@pytest.mark.parametrize("has_namesake", [False, True])
def test_a_stack_that_was_deleted_here_is_released(site, has_namesake):
    site.take_over()
    site.down("destroy", "web", "--yes")
    if has_namesake:
        site.down("up", "web", "-t", site.down.write("web.json", template(NET)), "--yes")
    assert site.listed("--changed") == ["deleted"]
    assert "which was deleted here" in site.up("import", "web", "--release", "--yes").stdout
    assert (site.api.names(), site.listed("--changed")) == ([], [])


def test_both_remedies_work_as_printed_for_a_deleted_stack(site):
    site.take_over()
    site.down("destroy", "web", "--yes")
    forget, release = site.advice()
    site.down(*release)
    assert site.take_over()["result"] == "already here"
    site.admin(*forget)
    assert site.take_over()["result"] == "taken over"


def test_a_takeover_asks_and_the_way_back_names_what_is_protected(site):
    assert "--yes" in site.admin("admin", "takeover", "--heat-config", site.database.config, status=2).stderr
    assert site.listed() == []
    site.take_over()
    site.down("protect", "web", "net")
    assert site.listed("--changed") == ["protected"]
