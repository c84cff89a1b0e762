"""The `app` workload as hand-ordered concurrent calls, with no state: what the cloud alone takes.

python -m benchmarks.floor create|add|delete COUNT, with OS_* for a project that holds nothing else
"""

import asyncio
import os
import sys

import aiohttp

POLL_SECONDS = 0.4
VERSIONS = {"compute": "compute 2.79", "block-storage": "volume 3.0"}
PREFIXES = {"network": "/v2.0", "image": "/v2"}


class Cloud:
    def __init__(self, session):
        self._session, self._listings = session, {}

    async def log_in(self):
        domain = {"domain": {"id": "default"}}
        user = {"name": os.environ["OS_USERNAME"], "password": os.environ["OS_PASSWORD"], **domain}
        identity = {"methods": ["password"], "password": {"user": user}}
        scope = {"project": {"name": os.environ["OS_PROJECT_NAME"], **domain}}
        url = os.environ["OS_AUTH_URL"].rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
        async with self._session.post(url, json={"auth": {"identity": identity, "scope": scope}}) as answer:
            self._token, token = answer.headers["X-Subject-Token"], (await answer.json())["token"]
        self.project = token["project"]["id"]
        self._urls = {
            each["type"]: each["endpoints"][0]["url"].rstrip("/") + PREFIXES.get(each["type"], "")
            for each in token["catalog"]
            if each["endpoints"]
        }

    async def __call__(self, method, service, path, body=None):
        """Gives what is inside the answer's envelope."""
        headers = {"X-Auth-Token": self._token, "OpenStack-API-Version": VERSIONS.get(service, "")}
        url = self._urls[service] + path
        async with self._session.request(method, url, json=body, headers=headers) as answer:
            assert answer.ok, await answer.text()
            found = (
                await answer.json()
                if answer.content_type == "application/json" and await answer.read()
                else {}
            )
        return next((value for value in (found or {}).values() if isinstance(value, dict | list)), None)

    async def create(self, service, path, kind, **fields):
        return (await self("POST", service, path, {kind: fields}))["id"]

    async def first(self, service, path):
        return (await self("GET", service, path))[0]["id"]

    async def until(self, service, kind, object_id, status):
        """All who wait for one kind share a listing. A status of None waits for it to be gone."""
        await asyncio.sleep(POLL_SECONDS / 2)
        while True:
            if kind not in self._listings or self._listings[kind].done():
                self._listings[kind] = asyncio.ensure_future(self._statuses(service, kind))
            found = (await self._listings[kind]).get(object_id)
            assert "error" not in (found or "").lower(), (kind, object_id)
            if found == status:
                return

    async def _statuses(self, service, kind):
        await asyncio.sleep(POLL_SECONDS)
        return {each["id"]: each["status"] for each in await self("GET", service, f"/{kind}/detail")}


def start(coroutine):
    return asyncio.ensure_future(coroutine)


def look_up(cloud):
    async def flavor():
        return next(
            each["id"] for each in await cloud("GET", "compute", "/flavors") if each["name"] == "m1.tiny"
        )

    return {
        "public": start(cloud.first("network", "/networks?name=public")),
        "image": start(cloud.first("image", "/images?name=cirros")),
        "flavor": start(flavor()),
    }


async def make_node(cloud, ids):
    """`ids` are futures. The network's is ready with its subnet, and `routed` with the router's interface."""

    async def make_volume():
        volume = await cloud.create("block-storage", "/volumes", "volume", size=1)
        await cloud.until("block-storage", "volumes", volume, "available")
        return volume

    async def make_address():
        await ids["routed"]
        fields = {"floating_network_id": await ids["public"], "port_id": port}
        await cloud.create("network", "/floatingips", "floatingip", **fields)

    volume = start(make_volume())
    fields = {"network_id": await ids["net"], "security_groups": [await ids["firewall"]]}
    port = await cloud.create("network", "/ports", "port", **fields)
    address = start(make_address())
    fields = {"name": "floor", "imageRef": await ids["image"], "flavorRef": await ids["flavor"]}
    body = {
        "server": fields | {"networks": [{"port": port}]},
        "os:scheduler_hints": {"group": await ids["spread"]},
    }
    server = (await cloud("POST", "compute", "/servers", body))["id"]
    await cloud.until("compute", "servers", server, "ACTIVE")
    path = f"/servers/{server}/os-volume_attachments"
    await cloud.create("compute", path, "volumeAttachment", volumeId=await volume)
    await cloud.until("block-storage", "volumes", await volume, "in-use")
    await address


async def create(cloud, count):
    async def make_subnet():
        fields = {"network_id": await cloud.create("network", "/networks", "network", name="floor")}
        fields |= {"cidr": "10.20.0.0/22", "ip_version": 4}
        return await cloud("POST", "network", "/subnets", {"subnet": fields})

    async def net():
        return (await subnet)["network_id"]

    async def make_router():
        gateway = {"network_id": await ids["public"]}
        router = await cloud.create("network", "/routers", "router", external_gateway_info=gateway)
        body = {"subnet_id": (await subnet)["id"]}
        await cloud("PUT", "network", f"/routers/{router}/add_router_interface", body)

    async def make_firewall():
        group = await cloud.create("network", "/security-groups", "security_group", name="floor")
        rules = [{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}, {"protocol": "icmp"}]
        rules = [rule | {"security_group_id": group, "direction": "ingress"} for rule in rules]
        await cloud("POST", "network", "/security-group-rules", {"security_group_rules": rules})
        return group

    spread = cloud.create(
        "compute", "/os-server-groups", "server_group", name="floor", policy="soft-anti-affinity"
    )
    subnet, ids = start(make_subnet()), look_up(cloud)
    ids |= {"net": start(net()), "routed": start(make_router()), "firewall": start(make_firewall())}
    ids["spread"] = start(spread)
    await asyncio.gather(*(make_node(cloud, ids) for _ in range(count)))


async def add(cloud, _count):
    ids = look_up(cloud) | {
        "net": start(cloud.first("network", "/networks?name=floor")),
        "firewall": start(cloud.first("network", "/security-groups?name=floor")),
        "spread": start(cloud.first("compute", "/os-server-groups")),
        "routed": start(asyncio.sleep(0)),
    }
    await make_node(cloud, ids)


async def delete(cloud, _count):
    """Like the peers, it detaches each volume before it deletes the server."""
    own = f"?project_id={cloud.project}"
    ports, addresses, volumes, router, firewall, spread = await asyncio.gather(
        cloud("GET", "network", f"/ports{own}"),
        cloud("GET", "network", f"/floatingips{own}"),
        cloud("GET", "block-storage", "/volumes/detail"),
        cloud.first("network", f"/routers{own}"),
        cloud.first("network", "/security-groups?name=floor"),
        cloud.first("compute", "/os-server-groups"),
    )
    unrouted = asyncio.gather(
        *(cloud("DELETE", "network", f"/floatingips/{each['id']}") for each in addresses)
    )
    ports_of = {port["device_id"]: port for port in ports}

    async def delete_node(volume):
        server = volume["attachments"][0]["server_id"]
        await cloud("DELETE", "compute", f"/servers/{server}/os-volume_attachments/{volume['id']}")
        await cloud.until("block-storage", "volumes", volume["id"], "available")
        await asyncio.gather(
            cloud("DELETE", "block-storage", f"/volumes/{volume['id']}"),
            cloud("DELETE", "compute", f"/servers/{server}"),
        )
        await cloud.until("compute", "servers", server, None)
        await asyncio.gather(
            cloud("DELETE", "network", f"/ports/{ports_of[server]['id']}"),
            cloud.until("block-storage", "volumes", volume["id"], None),
        )

    async def delete_router():
        await unrouted
        body = {"port_id": ports_of[router]["id"]}
        await cloud("PUT", "network", f"/routers/{router}/remove_router_interface", body)
        await cloud("DELETE", "network", f"/routers/{router}")

    await asyncio.gather(delete_router(), *map(delete_node, volumes))
    await asyncio.gather(
        cloud("DELETE", "network", f"/networks/{ports_of[router]['network_id']}"),
        cloud("DELETE", "network", f"/security-groups/{firewall}"),
        cloud("DELETE", "compute", f"/os-server-groups/{spread}"),
    )


async def main(phase, count):
    async with aiohttp.ClientSession() as session:
        cloud = Cloud(session)
        await cloud.log_in()
        await {"create": create, "add": add, "delete": delete}[phase](cloud, int(count))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
