"""A plug-in that only defines methods, and lists no capability, has them called."""

import pytest

from setpoint.model.problems import SetpointError
from setpoint.resources.catalog import Catalog
from tests.support import rig as rig_module
from tests.support.samples import resource

PLUGIN = """
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Failed

class Lease(ResourceType):
    name = "Acme::Lease"
    properties = {"term": Property("string"), "note": Property("string", updatable=True)}
    calls = []

    def calls_back(self, properties):
        return "waits for its tenant" if properties["term"] == "signalled" else None

    async def create(self, context):
        self.calls.append("create")
        return context.token

    async def finish(self, context):
        if context.properties["term"] == "refused":
            raise Failed("No such term.")
        return {}

    async def read(self, context, wanted):
        if context.properties["note"] == "writes":
            context.save(seen=True)
        return {}

    async def release(self, context, successor):
        await super().release(context, successor)
        self.calls.append("release")

    async def reclaim(self, context):
        self.calls.append("reclaim")

    async def delete(self, context):
        self.calls.append("delete")
"""


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    (tmp_path / "acme_leases.py").write_text(PLUGIN)
    info = tmp_path / "acme_leases-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: acme-leases\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[setpoint.resources]\nAcme::Lease = acme_leases:Lease\n")
    monkeypatch.syspath_prepend(tmp_path)
    catalog = Catalog()
    monkeypatch.setattr(rig_module.CATALOG, "get", catalog.get)
    made = catalog.get("Acme::Lease").calls
    made.clear()
    return made


def lease(**properties):
    return {"lease": resource("Acme::Lease", **properties)}


async def test_it_releases_before_its_successor_is_made(rig, calls):
    await rig.up(lease(term="short"))
    await rig.up(lease(term="long"))
    assert calls == ["create", "release", "create", "delete"]


async def test_it_reclaims_when_its_successor_fails(rig, calls):
    await rig.up(lease(term="short"))
    await rig.attempt(lease(term="refused"))
    assert calls[:3] == ["create", "release", "create"]
    assert calls[-1] == "reclaim"


async def test_its_need_of_the_callback_app_is_heard(rig, calls):
    with pytest.raises(SetpointError, match="waits for its tenant"):
        await rig.up(lease(term="signalled"))
    assert calls == []


async def test_saving_in_a_step_that_only_reads_is_a_clear_failure(rig):
    await rig.up(lease(note="writes"))
    result = await rig.attempt(lease(note="other"))
    assert "called context.save in a step that may only read" in result.failures["lease"]
