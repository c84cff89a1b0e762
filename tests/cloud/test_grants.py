import asyncio

import pytest

from setpoint.cloud.settings import load_settings
from setpoint.cloud.tenants import Tenants


@pytest.mark.parametrize("status", [403, 404], ids=["application credential", "federated user"])
async def test_the_callers_token_is_used_where_keystone_gives_no_trust(sandbox, log_in, status):
    tenants = Tenants(load_settings(None, sandbox.cloud_config("service")), (await log_in("service")).login)
    token = sandbox.token()
    caller = await asyncio.to_thread(tenants.identify, token)
    assert "trust_id" in await asyncio.to_thread(tenants.delegate, caller)
    sandbox.inject("error_before", "identity", "POST", "/OS-TRUST/trusts", status=status)
    assert (await asyncio.to_thread(tenants.delegate, caller))["token"] == token
