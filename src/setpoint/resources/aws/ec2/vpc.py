"""AWS::EC2::VPC."""

from collections.abc import Mapping, Sequence
from functools import partial

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.removals import Cascaded, Usage
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.aws.ec2.volume import TAG
from setpoint.resources.neutron import cascades
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.net import Net
from setpoint.resources.neutron.refusals import interpreted, ports_where
from setpoint.resources.neutron.router import Router
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_requests import segment

TAGS = Property(
    "list",
    "Must be empty, since this type takes no tags, here as in Heat.",
    items=Property("map", properties=TAG, implemented=False),
)
VPC_ID = Property(
    "string", "A reference to the VPC that this belongs to.", required=True, refers_to="neutron.network"
)
_PART = "router"


class VPC(NeutronType, Naming):
    """A network, and a router of the same name. As in Heat, `CidrBlock` does not bind its subnets."""

    name = "AWS::EC2::VPC"
    alias_of = Net.name
    properties = {
        "CidrBlock": Property(
            "string",
            "Ignored, since each subnet has a range of its own.",
            no_effect="only a network's subnets have ranges",
        ),
        "InstanceTenancy": Property(
            "string",
            default="default",
            implemented=False,
            constraints=[AllowedValues(["default", "dedicated"])],
        ),
        "Tags": TAGS,
    }
    path, envelope = Net.path, Net.envelope
    carries_traffic = True

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return {"network.network": 1, "network.router": 1}

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {"name": state.physical_name}

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("subnets"))

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        async def send(token: str) -> str:
            body = {"router": {"name": item["name"], "description": token}}
            return str((await context.cloud.network.post("/routers", body))["router"]["id"])

        if not context.made:
            await context.make(_PART, send, partial(_with_token, context.cloud), Router.name)
        return item

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        """The router of an adopted VPC is remembered, since it cannot be told once the network has gone."""
        router = None if _PART in context.parts else await _router_beside(context.cloud, item)
        return {"adopted_router": router["id"]} if router else {}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        router = context.parts.get(_PART) or context.observed.get(RELATED, {}).get("adopted_router")
        found = await cascades.of_network(context.cloud, await self.fetch_or_none(context))
        return [*found, Cascaded("router", router)] if router else found

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        return await Net().usages(context)

    async def holders(self, context: Context) -> Sequence[str]:
        return await ports_where(context.cloud, network_id=context.id)

    async def delete(self, context: Context) -> None:
        cloud = context.cloud
        await super().delete(context)
        await context.unmake(_PART, partial(_delete_router, cloud), partial(_with_token, cloud), Router.name)
        if adopted := context.observed.get(RELATED, {}).get("adopted_router"):
            await _delete_router(cloud, adopted)


async def router_of(cloud: Cloud, vpc: str) -> Json:
    """The VPC's router. None if the network has gone, or is no VPC."""
    answer = await cloud.network.get_or_none(f"/networks/{segment(vpc)}")
    return answer and await _router_beside(cloud, answer["network"])


async def _router_beside(cloud: Cloud, network: Json) -> Json:
    query = {key: network[key] for key in ("name", "project_id")}
    routers = await cloud.network.listing("/routers", "routers", query) if network["name"] else []
    if len(routers) > 1:
        raise Failed(f"More than one router has the name of the VPC, '{network['name']}'")
    return next(iter(routers), None)


async def _with_token(cloud: Cloud, token: str) -> list[str]:
    routers = await cloud.network.listing("/routers", "routers", {"description": token})
    return [router["id"] for router in routers if router["description"] == token]


async def _delete_router(cloud: Cloud, router: str) -> None:
    async with interpreted(partial(ports_where, cloud, device_id=router)):
        await cloud.network.delete(f"/routers/{segment(router)}")
