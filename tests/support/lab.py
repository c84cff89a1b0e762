"""A fresh project on the lab, like the seeded `demo`: it has a routed network named `private`."""

import asyncio
import contextlib
import uuid

import yaml

from setpoint.cloud.connect import connect
from setpoint.model.cloud import CloudError
from tests.support.rig import LISTINGS
from tests.support.shared import LAB_CLOUDS, require


def lab_config(name):
    return yaml.safe_load(require(LAB_CLOUDS).read_text())["clouds"][f"lab-{name}"]


def environ(config):
    settings = config["auth"] | {key: value for key, value in config.items() if isinstance(value, str)}
    return {f"OS_{name.upper()}": value for name, value in settings.items()}


@contextlib.asynccontextmanager
async def fresh_project(private_network=True):
    """Gives the entry of a clouds.yaml for a member of it."""
    name, config = f"setpoint-test-{uuid.uuid4().hex[:8]}", lab_config("admin")
    named = {"name": name, "domain_id": "default"}
    async with connect(config=config) as admin:
        keystone = admin.service("identity")
        project = (await keystone.post("/projects", {"project": named}))["project"]["id"]
        login = named | {"password": config["auth"]["password"]}
        user = (await keystone.post("/users", {"user": login}))["user"]["id"]
        [role] = await keystone.listing("/roles", "roles", {"name": "member"})
        await keystone.put(f"/projects/{project}/users/{user}/roles/{role['id']}")
        config = config | {"auth": config["auth"] | {"username": name, "project_name": name}}
        async with connect(config=config) as cloud:
            try:
                if private_network:
                    await _add_private_network(cloud)
                yield config
            finally:
                await _empty(cloud, admin)
                await keystone.delete(f"/users/{user}")
                await keystone.delete(f"/projects/{project}")


async def _add_private_network(cloud):
    async def create(kind, **fields):
        return (await cloud.network.post(f"/{kind}s", {kind: fields}))[kind]["id"]

    network = await create("network", name="private")
    subnet = await create(
        "subnet", name="private-subnet", network_id=network, cidr="10.0.0.0/20", ip_version=4
    )
    gateway = {"network_id": await cloud.resolve("neutron.network", "public")}
    router = await create("router", name="router1", external_gateway_info=gateway)
    await cloud.network.put(f"/routers/{router}/add_router_interface", {"subnet_id": subnet})


async def _empty(cloud, admin):
    for kind, (name, path, key) in LISTINGS.items():
        service = getattr(admin if name == "network" else cloud, name)
        query = {"project_id": cloud.login.project_id} if name == "network" else None
        for item in await service.listing(path, key, query):
            item = item.get("keypair", item)
            with contextlib.suppress(CloudError):
                if item.get("device_owner") == "network:router_interface":
                    await service.put(
                        f"/routers/{item['device_id']}/remove_router_interface", {"port_id": item["id"]}
                    )
                await service.delete(f"{path.removesuffix('/detail')}/{item.get('id') or item['name']}")
        for _ in range(30 if kind == "server" else 0):
            if not await service.listing(path, key):
                break
            await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def colleague(rig, role):
    """The entry of a clouds.yaml for a new user with this role in the rig's project. A new role is made."""
    name = f"setpoint-test-{uuid.uuid4().hex[:8]}"
    async with rig.cloud() as cloud:
        project = cloud.login.project_id
    async with (
        connect(config=rig.sandbox.cloud_config("admin") if rig.sandbox else lab_config("admin")) as admin,
        contextlib.AsyncExitStack() as undo,
    ):
        keystone = admin.service("identity")

        async def add(kind, **fields):
            made = (await keystone.post(f"/{kind}s", {kind: fields}))[kind]
            undo.push_async_callback(keystone.delete, f"/{kind}s/{made['id']}")
            return made

        user = await add("user", name=name, domain_id="default", password=rig.config["auth"]["password"])
        [granted] = await keystone.listing("/roles", "roles", {"name": role}) or [
            await add("role", name=role)
        ]
        await keystone.put(f"/projects/{project}/users/{user['id']}/roles/{granted['id']}")
        yield rig.config | {"auth": rig.config["auth"] | {"username": name}}
