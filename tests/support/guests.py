"""Plays the guest, against the callback app on a loopback port."""

import asyncio
import contextlib
import json
import socket

import aiohttp

from setpoint.api.callbacks.app import Callbacks
from setpoint.api.callbacks.listener import listening
from setpoint.model.callbacks import CallbackConfig
from tests.support.rig import CATALOG, STACK
from tests.support.service import until


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"http://127.0.0.1:{free.getsockname()[1]}"


def ref(name):
    return {"get_resource": name}


def resource(kind, **properties):
    return {"type": kind if "::" in kind or "." in kind else f"OS::Heat::{kind}", "properties": properties}


def outputs(**attributes):
    """Each is given as `resource.attribute`."""
    return {name: {"value": {"get_attr": path.split(".")}} for name, path in attributes.items()}


def inputs(deployment):
    return {each["name"]: each["value"] for each in deployment["inputs"]}


class Guest:
    def __init__(self, rig, session):
        self.rig, self.session = rig, session

    async def send(self, url, body=None, *, method="POST", token=None, content=None):
        """Gives the status and the text of the reply."""
        content = content if body is None else json.dumps(body)
        headers = {"X-Auth-Token": token} if token else {}
        async with self.session.request(method, url, data=content, headers=headers) as reply:
            return reply.status, await reply.text()

    async def signal(self, path, body=None, **options):
        """With the token of the resource at this path. Gives the status."""
        given = (await self.instance(path)).callback
        return (await self.send(given.endpoint, body, token=given.token, **options))[0]

    async def instance(self, path):
        return await until(lambda: (found := self.rig.instance(path)) and found.physical_id and found, 20)

    async def deployments(self, server="server"):
        url = (await self.instance(server)).callback.signed_url("metadata")
        return json.loads((await self.send(url, method="GET"))[1])["deployments"]

    async def asked(self, action, server="server"):
        """The deployment that is at this action, once there is one."""
        async with asyncio.timeout(20):
            while True:
                for each in await self.deployments(server):
                    if inputs(each)["deploy_action"] == action:
                        return each
                await asyncio.sleep(0.01)

    async def answer(self, deployment, **results):
        return (await self.send(inputs(deployment)["deploy_signal_id"], results))[0]

    async def as_user(self, path, body=None):
        async with self.rig.stacks() as stacks:
            return stacks.signal_target(STACK, path).receive(body)


@contextlib.asynccontextmanager
async def guest_of(rig):
    rig.callback_config = CallbackConfig(url := free_url())
    callbacks = Callbacks(rig.store, CATALOG, url)
    async with (
        listening(callbacks, "127.0.0.1", int(url.rpartition(":")[2])),
        aiohttp.ClientSession() as session,
    ):
        yield Guest(rig, session)


async def reaches(rig, path, state):
    await until(lambda: (found := rig.instance(path)) and found.state == state, 20)


async def kill(task):
    """As `kill -9` would: nothing more is recorded."""
    task.cancel()
    await asyncio.wait([task])
