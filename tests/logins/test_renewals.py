"""A refused renewal is not repeated, since Keystone locks an account after a few."""

import time
from dataclasses import replace

import pytest

from setpoint.cloud import identity
from setpoint.cloud.connect import connect
from setpoint.model.cloud import CloudError
from tests.support.samples import resource


def logins(sandbox):
    return [each.status for each in sandbox.requests if (each.service, each.method) == ("identity", "POST")]


def change(sandbox, kind, id, **fields):
    """Changes a user or a project, and revokes no token."""
    with sandbox.edit() as cloud:
        table = cloud.table(f"identity_{kind}", "name")
        table.save(table.get(id), **fields)


async def test_many_resources_make_one_attempt(rig):
    sandbox = rig.sandbox

    async def revoke(request, phase):
        if (request.method, request.service, phase) == ("POST", "network", "before"):
            change(sandbox, "user", sandbox.user_id(), _password="changed")
            sandbox.expire_tokens()

    sandbox.intercept = revoke
    result = await rig.attempt({f"net{number}": resource("OS::Neutron::Net") for number in range(40)})
    assert logins(sandbox).count(401) == 1
    assert result.failures and all("cannot be renewed" in reason for reason in result.failures.values())


async def test_the_old_token_is_used_to_its_end_and_keystone_is_asked_again_much_later(rig, monkeypatch):
    sandbox = rig.sandbox
    async with connect(config=sandbox.cloud_config()) as cloud:
        change(sandbox, "user", sandbox.user_id(), _password="changed")
        cloud._identity.token = replace(cloud._identity.token, renew_at=0)
        for _ in range(3):
            assert await cloud.network.listing("/networks", "networks")
        sandbox.expire_tokens()
        for _ in range(3):
            with pytest.raises(CloudError, match=r"cannot be renewed: .* refused the credentials"):
                await cloud.network.get("/networks")
        assert logins(sandbox) == [201, 401]

        change(sandbox, "user", sandbox.user_id(), _password=sandbox.cloud_config()["auth"]["password"])
        now = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: now() + identity.LOCKOUT_SECONDS)
        assert await cloud.network.listing("/networks", "networks")


async def test_a_renewal_never_moves_to_another_project(rig):
    sandbox, config = rig.sandbox, rig.sandbox.cloud_config()
    del config["auth"]["project_name"]
    change(sandbox, "user", sandbox.user_id(), default_project_id=sandbox.project_id())
    async with connect(config=config) as cloud, connect(config=sandbox.cloud_config("admin")) as admin:
        keystone, other = admin.service("identity"), sandbox.project_id("alt")
        [role] = await keystone.listing("/roles", "roles", {"name": "member"})
        await keystone.put(f"/projects/{other}/users/{sandbox.user_id()}/roles/{role['id']}")
        change(sandbox, "user", sandbox.user_id(), default_project_id=other)
        sandbox.expire_tokens()
        with pytest.raises(CloudError, match="lead to another project"):
            await cloud.network.post("/networks", {"network": {}})
