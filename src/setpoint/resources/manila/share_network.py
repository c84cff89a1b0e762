"""OS::Manila::ShareNetwork"""

import time
from collections.abc import Iterable
from dataclasses import replace

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State, Update, Watch
from setpoint.model.values import Json, Properties
from setpoint.resources.manila.base import ManilaType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_links import drifted_links
from setpoint.resources.rest_requests import segment

_SERVICES = "security_services"
_MISMATCH = "The neutron_subnet is not on the neutron_network"
_SECONDS_FOR_SERVERS = 300


class ShareNetwork(ManilaType, Naming):
    """The subnet on which Manila makes the servers that export a project's shares."""

    name = "OS::Manila::ShareNetwork"
    properties = {
        "name": Property("string", "The share network's name.", updatable=True),
        "neutron_network": Property(
            "string", "The network of `neutron_subnet`.", updatable=True, refers_to="neutron.network"
        ),
        "neutron_subnet": Property(
            "string",
            "The subnet on which share servers get ports.",
            updatable=True,
            refers_to="neutron.subnet",
        ),
        "nova_network": Property(
            "string", "Refused, since Nova has no networks of its own.", updatable=True, status="hidden"
        ),
        "description": Property("string", "A note on the share network.", updatable=True),
        _SERVICES: Property(
            "list",
            "The security services that share servers use, at most one of each type.",
            default=[],
            updatable=True,
            items=Property("string", refers_to="manila.security_service"),
        ),
    }
    attributes = {
        "segmentation_id": Attribute(
            "string", "The VLAN or tunnel id, once it has a share server.", live=True
        ),
        "cidr": Attribute("string", "The subnet's range, once it has a share server.", live=True),
        "ip_version": Attribute("string", "4 or 6, once it has a share server.", live=True),
        "network_type": Attribute("string", "Such as `vlan`, once it has a share server.", live=True),
    }
    path, envelope, provides = "/share-networks", "share_network", "manila.share_network"
    renamed = {"neutron_network": "neutron_net_id"}
    not_fields = frozenset({"nova_network", _SERVICES})
    blanks = {"description": "", "neutron_net_id": None, "neutron_subnet_id": None}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["nova_network"]:
            yield Objection("Nova has no networks of its own any more", ("nova_network",))
        if properties["neutron_network"] and not properties["neutron_subnet"]:
            yield Objection("'neutron_network' needs 'neutron_subnet'", ("neutron_network",))

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        network, subnet = properties["neutron_network"], properties["neutron_subnet"]
        if all(each and isinstance(each, str) for each in (network, subnet)):
            found = await cloud.network.get_or_none(f"/subnets/{segment(subnet)}")
            if found and found["subnet"]["network_id"] != network:
                return Objection(f"{_MISMATCH}.", ("neutron_subnet",))
        return None

    def merges(self, key: str) -> bool:
        return key == _SERVICES

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **drifted_links(state, _SERVICES)}

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        return (
            {_SERVICES: await self._services(context.cloud, context.id)}
            if context.properties[_SERVICES]
            else {}
        )

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        services = await self._services(project.cloud, item["id"])
        return replace(plain, properties=changed(plain, security_services=services or None))

    async def post(self, context: Context, body: Json) -> str:
        return await super().post(context, await _with_network(context, body))

    async def put(self, context: Context, body: Json) -> Json:
        return await super().put(context, await _with_network(context, body))

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        wanted = set(context.properties[_SERVICES] or ())
        earlier = {one for each in update.earlier(_SERVICES) for one in each or ()} if update else set()
        if (wanted or earlier) and (update is None or _SERVICES in update.keys):
            live = set(await self._services(context.cloud, context.id))
            for verb, services in (("remove", (earlier - wanted) & live), ("add", wanted - live)):
                for each in sorted(services):
                    action = {f"{verb}_security_service": {"security_service_id": each}}
                    await self.api(context.cloud).post(
                        f"{self.url(context.id)}/action", action, version=self.version
                    )
        return item

    async def delete(self, context: Context) -> None:
        """Its share servers go a little later, and until then their ports keep the subnet from going."""
        await super().delete(context)
        subnet, deadline = context.properties["neutron_subnet"], time.time() + _SECONDS_FOR_SERVERS
        if context.physical_id and subnet and await self._leaving_ports(context.cloud, subnet):
            await context.until(
                Watch(self._leaving_ports),
                subnet,
                lambda ports: not ports or time.time() > deadline,
                "its share servers to be deleted",
            )

    async def _leaving_ports(self, cloud: Cloud, subnet: str) -> list[Json]:
        """Those of share servers on a subnet that none of the project's share networks has."""
        if await self.listing(cloud, neutron_subnet_id=subnet):
            return []
        query = {"device_owner": "manila:share", "fixed_ips": f"subnet_id={subnet}"}
        return await cloud.network.listing("/ports", "ports", {**query, "project_id": cloud.login.project_id})

    async def _services(self, cloud: Cloud, network_id: str) -> list[str]:
        query = {"share_network_id": network_id}
        services = await self.api(cloud).listing("/security-services", _SERVICES, query, version=self.version)
        return sorted(each["id"] for each in services)


async def _with_network(context: Context, body: dict[str, Json]) -> dict[str, Json]:
    """Manila takes the subnet and its network only together, and does not check that they fit."""
    subnet = context.properties["neutron_subnet"]
    if not subnet or body.keys().isdisjoint({"neutron_net_id", "neutron_subnet_id"}):
        return body
    network = (await context.cloud.network.get(f"/subnets/{segment(subnet)}"))["subnet"]["network_id"]
    if (context.properties["neutron_network"] or network) != network:
        raise Failed(_MISMATCH)
    return {**body, "neutron_net_id": network, "neutron_subnet_id": subnet}
