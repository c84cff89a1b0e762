"""Keystone's own trusts and catalog."""

import asyncio
import uuid

import pytest

from setpoint.cloud.connect import connect
from setpoint.cloud.settings import load_settings
from setpoint.engine.operations import resume, suspend, take_snapshot
from setpoint.engine.runtime.pace import Pace
from setpoint.service.context import open_context
from setpoint.service.service import Service
from setpoint.service.settings import Settings
from tests.support.command import Command
from tests.support.lab import environ, lab_config
from tests.support.samples import server
from tests.support.service import Tenant

pytestmark = pytest.mark.lab


@pytest.fixture
async def service(tmp_path):
    site = await open_context(Settings(state=str(tmp_path / "service.db")), lab_config("alt"), Pace())
    async with (service := Service(site)).running():
        yield service


async def tenant_of(service, config):
    return Tenant(service, await service.identify(load_settings(None, config).get_session().get_token()))


async def trusts_of(user_id):
    async with connect(config=lab_config("admin")) as admin:
        return await admin.service("identity").listing(
            "/OS-TRUST/trusts", "trusts", {"trustor_user_id": user_id}
        )


async def test_a_stack_is_run_through_a_trust_that_goes_with_it(service, lab_rig):
    tenant = await tenant_of(service, lab_rig.config)
    user_id = tenant.caller.login.user_id
    await tenant.ends(tenant.create({"box": server()}), "CREATE_COMPLETE")
    [trust], [box] = await trusts_of(user_id), (await lab_rig.inventory())["server"].values()
    assert (trust["impersonation"], box["user_id"]) == (True, user_id)

    for action, verb, status in ((suspend, "SUSPEND", "SUSPENDED"), (resume, "RESUME", "ACTIVE")):
        await tenant.ends(tenant.submit(action.admit), f"{verb}_COMPLETE")
        assert (await lab_rig.inventory())["server"][box["id"]]["status"] == status
    await tenant.ends(tenant.submit(take_snapshot.admit, None), "SNAPSHOT_COMPLETE")
    await tenant.ends(tenant.restore(), "RESTORE_COMPLETE")
    assert (await lab_rig.inventory())["server"][box["id"]]["image"]["id"] != box["image"]["id"]

    await tenant.ends(tenant.delete(), "DELETE_COMPLETE")
    await lab_rig.eventually(lambda: trusts_of(user_id), [])


async def test_an_application_credential_gets_no_trust_and_its_token_is_used(service, lab_rig):
    async with lab_rig.cloud() as cloud:
        path, body = f"/users/{cloud.login.user_id}/application_credentials", {"name": "test"}
        made = (await cloud.service("identity").post(path, {"application_credential": body})).popitem()[1]
    auth = {f"application_credential_{key}": made[key] for key in ("id", "secret")}
    auth["auth_url"] = lab_rig.config["auth"]["auth_url"]
    tenant = await tenant_of(service, {"auth_type": "v3applicationcredential", "auth": auth})

    await tenant.ends(tenant.create({"net": {"type": "OS::Neutron::Net"}}), "CREATE_COMPLETE")
    assert await trusts_of(tenant.caller.login.user_id) == []
    await tenant.ends(tenant.delete(), "DELETE_COMPLETE")
    assert await service.identify("not a token") is None


async def test_register_adds_and_then_moves_a_regions_endpoints(tmp_path):
    region = f"setpoint-test-{uuid.uuid4().hex[:8]}"
    config = lab_config("admin")
    override = {"OS_REGION_NAME": region, "OS_IDENTITY_ENDPOINT_OVERRIDE": config["auth"]["auth_url"]}
    setpoint = Command(tmp_path, environ(config) | override)
    async with connect(config=config) as admin:
        keystone = admin.service("identity")
        await keystone.post("/regions", {"region": {"id": region}})
        try:
            for root in ("http://127.0.0.1:1", "http://127.0.0.1:2"):
                await asyncio.to_thread(setpoint, "admin", "register", root, "--yes", "--force")
                endpoints = await keystone.listing("/endpoints", "endpoints", {"region_id": region})
                assert [each["url"] for each in endpoints] == [f"{root}/v1/%(project_id)s"] * 2
        finally:
            for endpoint in await keystone.listing("/endpoints", "endpoints", {"region_id": region}):
                await keystone.delete(f"/endpoints/{endpoint['id']}")
            await keystone.delete(f"/regions/{region}")
