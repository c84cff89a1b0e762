"""Builds a project through the APIs, as people do."""

from setpoint.sandbox.seed import PUBLIC_KEY


class Hands:
    def __init__(self, rig):
        self.rig = rig

    async def neutron(self, kind, **fields):
        path = f"/{kind.replace('_', '-')}s"
        return (await self.rig.request("network", "post", path, {kind: fields}))[kind]["id"]

    async def named(self, kind, name):
        async with self.rig.cloud() as cloud:
            return await cloud.resolve(kind, name)

    async def network(self, name="inside", cidr="10.7.0.0/24", **subnet):
        net = await self.neutron("network", name=name)
        return net, await self.neutron("subnet", name=name, network_id=net, cidr=cidr, ip_version=4, **subnet)

    async def rule(self, group, **fields):
        return await self.neutron(
            "security_group_rule", security_group_id=group, **{"direction": "ingress"} | fields
        )

    async def _until(self, service, kind, id_, status):
        async def probe():
            return (await self.rig.request(service, "get", f"/{kind}s/{id_}"))[kind]["status"]

        await self.rig.eventually(probe, status)
        return id_

    async def volume(self, name, **fields):
        made = await self.rig.request(
            "volume", "post", "/volumes", {"volume": {"name": name, "size": 1} | fields}
        )
        return await self._until("volume", "volume", made["volume"]["id"], "available")

    async def server(self, name, networks, hints=None, **fields):
        image = (
            {}
            if "block_device_mapping_v2" in fields
            else {"imageRef": await self.named("glance.image", "cirros")}
        )
        body = {"server": {"name": name, "flavorRef": "1", "networks": networks} | image | fields}
        body |= {"os:scheduler_hints": hints} if hints else {}
        made = await self.rig.request("compute", "post", "/servers", body, "2.52")
        return await self._until("compute", "server", made["server"]["id"], "ACTIVE")

    async def attach(self, server, volume):
        body = {"volumeAttachment": {"volumeId": volume}}
        await self.rig.request("compute", "post", f"/servers/{server}/os-volume_attachments", body)
        await self._until("volume", "volume", volume, "in-use")

    async def shop(self):
        """A routed network with three servers, which between them have most of what a server can have."""
        request, public = self.rig.request, await self.named("neutron.network", "public")
        net, subnet = await self.network(dns_nameservers=["192.0.2.53"])
        router = await self.neutron("router", name="edge", external_gateway_info={"network_id": public})
        await request("network", "put", f"/routers/{router}/add_router_interface", {"subnet_id": subnet})
        web, db = [await self.neutron("security_group", name=each) for each in ("web", "db")]
        await self.rule(
            web, protocol="tcp", port_range_min=443, port_range_max=443, remote_ip_prefix="0.0.0.0/0"
        )
        await self.rule(db, protocol="tcp", port_range_min=5432, port_range_max=5432, remote_group_id=web)
        await self.rule(web, remote_group_id=db)
        await self.rule(db, protocol="icmp", remote_group_id=db)
        await self.rule(await self.named("neutron.security_group", "default"), protocol="icmp")
        await request(
            "compute", "post", "/os-keypairs", {"keypair": {"name": "ops", "public_key": PUBLIC_KEY}}
        )
        body = {"server_group": {"name": "apart", "policies": ["anti-affinity"]}}
        group = (await request("compute", "post", "/os-server-groups", body))["server_group"]["id"]

        front = await self.server(
            "web",
            [{"uuid": net}],
            {"group": group},
            key_name="ops",
            security_groups=[{"name": "web"}],
            metadata={"role": "front"},
            tags=["shop"],
            user_data="IyEvYmluL3NoCg==",
        )
        [own] = [each for each in (await self.rig.inventory())["port"].values() if each["device_id"] == front]
        await self.neutron("floatingip", floating_network_id=public, port_id=own["id"])

        fixed = [{"subnet_id": subnet, "ip_address": "10.7.0.200"}]
        port = await self.neutron("port", name="db", network_id=net, security_groups=[db], fixed_ips=fixed)
        await self.neutron("floatingip", floating_network_id=public, port_id=port)
        image = await self.named("glance.image", "cirros")
        root = {"uuid": await self.volume("db root", imageRef=image), "source_type": "volume"}
        disk = {"boot_index": 0, "destination_type": "volume"}
        await self.attach(
            await self.server("db", [{"port": port}], block_device_mapping_v2=[disk | root]),
            await self.volume("db data"),
        )
        made = {"uuid": image, "source_type": "image", "volume_size": 1, "delete_on_termination": True}
        await self.server("worker", [{"uuid": net}], block_device_mapping_v2=[disk | made])
        routes = [{"destination": "172.16.0.0/16", "nexthop": "10.7.0.200"}]
        await request("network", "put", f"/routers/{router}", {"router": {"routes": routes}})
