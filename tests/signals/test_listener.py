"""The listener that the command line runs for guests."""

import asyncio

import aiohttp
import pytest

from setpoint.api.callbacks.app import Callbacks
from setpoint.api.callbacks.listener import listening
from setpoint.model.callbacks import CallbackConfig
from tests.support.guests import Guest, free_url, resource
from tests.support.rig import CATALOG


@pytest.mark.parametrize("kept", ["/guests", ""], ids=["prefix kept", "prefix removed"])
async def test_it_answers_behind_a_proxy_and_outlasts_a_malformed_request(rig, kept):
    public, own = "https://proxy.example.org/guests", free_url()
    rig.callback_config, port = CallbackConfig(public), int(own.rpartition(":")[2])
    await rig.up({"server": resource("DeployedServer") | {"metadata": {"is": "here"}}})
    url = rig.instance("server").callback.signed_url("metadata").replace(public, own + kept)

    async with listening(Callbacks(rig.store, CATALOG, public), "127.0.0.1", port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"nonsense\r\n\r\n")
        assert b" 400 " in await reader.readline()
        writer.close()
        async with aiohttp.ClientSession() as session:
            status, text = await Guest(rig, session).send(url, method="GET")
    assert (status, '"here"' in text) == (200, True)
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", port)
