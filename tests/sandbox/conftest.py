import asyncio
import contextlib

import pytest

from setpoint.model.cloud import CloudError


class Api:
    """Requests as one user, with no engine."""

    def __init__(self, cloud, pause):
        self.cloud, self._pause = cloud, pause
        self.compute, self.volume, self.network = cloud.compute, cloud.volume, cloud.network

    async def until(self, look, ready):
        async with asyncio.timeout(90):
            while not ready(found := await look()):  # noqa: ASYNC110
                await asyncio.sleep(self._pause)
        return found

    async def refusal(self, request):
        """The status and message of a request that must fail."""
        with pytest.raises(CloudError) as caught:
            await request
        return caught.value.status, caught.value.message

    async def boot_body(self, **fields):
        server = {
            "name": "vm",
            "imageRef": await self.cloud.resolve("glance.image", "cirros"),
            "flavorRef": "1",
            "networks": [{"uuid": await self.cloud.resolve("neutron.network", "private")}],
        }
        hints = {"os:scheduler_hints": fields.pop("hints")} if "hints" in fields else {}
        return {"server": server | fields, **hints}

    async def ask_to_boot(self, **fields):
        return (await self.compute.post("/servers", await self.boot_body(**fields), version="2.72"))["server"]

    async def boot(self, **fields):
        return await self.idle((await self.ask_to_boot(**fields))["id"])

    async def show(self, server_id, version="2.46"):
        answer = await self.compute.get_or_none(f"/servers/{server_id}", version=version)
        return answer and answer["server"]

    async def idle(self, server_id):
        def ready(server):
            return server["status"] != "BUILD" and not server["OS-EXT-STS:task_state"]

        return await self.until(lambda: self.show(server_id), ready)

    def act(self, server, name, arguments=None):
        return self.compute.post(f"/servers/{server['id']}/action", {name: arguments}, version="2.46")

    async def do(self, server, name, arguments=None):
        await self.act(server, name, arguments)
        return await self.idle(server["id"])

    async def delete(self, server):
        await self.compute.delete(f"/servers/{server['id']}")
        await self.until(lambda: self.show(server["id"]), lambda found: found is None)

    async def history(self, server):
        actions = await self.compute.listing(
            f"/servers/{server['id']}/os-instance-actions", "instanceActions"
        )
        return [(action["action"], action["message"]) for action in actions]

    async def add_volume(self, **fields):
        answer = await self.volume.post("/volumes", {"volume": {"size": 1} | fields})
        return await self.volume_when(answer["volume"], "available")

    async def volume_when(self, volume, status):
        """None stands for gone."""

        async def look():
            answer = await self.volume.get_or_none(f"/volumes/{volume['id']}")
            return answer and answer["volume"]

        return await self.until(look, lambda found: (found and found["status"]) == status)


@contextlib.asynccontextmanager
async def _api_of(rig):
    async with rig.cloud() as cloud:
        yield Api(cloud, 0.002 if rig.sandbox else 0.3)


@pytest.fixture
async def api(any_rig):
    """On the sandbox and, with `-m lab`, on the lab: a test that passes on both shows that they agree."""
    async with _api_of(any_rig) as api:
        yield api


@pytest.fixture
async def sandbox_api(rig):
    async with _api_of(rig) as api:
        yield api
