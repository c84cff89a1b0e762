"""OS::Neutron::FloatingIPAssociation"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, Failed, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.base import IP_ADDRESS
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_tokens import without_token


class Link(NamedTuple):
    floating_ip: str
    port: str
    address: str | None = None

    def __str__(self) -> str:
        return f"{self.floating_ip}:{self.port}"


class FloatingIPAssociation(ResourceType):
    """Makes a floating IP lead to a port. Its id is `FLOATING_IP_ID:PORT_ID`."""

    name = "OS::Neutron::FloatingIPAssociation"
    service = "network"
    properties = {
        "floatingip_id": Property("string", required=True, updatable=True),
        "port_id": Property("string", required=True, updatable=True, refers_to="neutron.port"),
        "fixed_ip_address": Property("string", updatable=True, constraints=IP_ADDRESS),
    }

    async def wanted(self, context: Context) -> Link:
        return Link(*(context.properties[key] for key in ("floatingip_id", "port_id", "fixed_ip_address")))

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return floating_links.routes_to(me.properties.get("port_id"), siblings)

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        wanted, live = state.properties.get("fixed_ip_address"), state.observed.get("fixed_ip_address")
        return {"fixed_ip_address": live} if wanted and not satisfies(live, wanted) else {}

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        """Heat's id is only the number of its own row."""
        return Legacy(str(await self.wanted(context)))

    async def create(self, context: Context) -> str:
        wanted = await self.wanted(context)
        context.save(sent=list(wanted))
        context.save(created=await floating_links.link(context.cloud, *wanted))
        return str(wanted)

    async def find(self, context: Context) -> Sequence[str]:
        """Whether it was there before does not matter: `create` would have taken it over."""
        if "sent" not in context.data:
            return []
        sent = Link(*context.data["sent"])
        item = await _linked(context, str(sent))
        landed = item and (not sent.address or satisfies(item["fixed_ip_address"], sent.address))
        return [str(sent)] if landed else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        item = context.data.get("created") or await _linked(context, context.id)
        context.save(created=None)
        if item is None:
            raise Failed("The floating IP no longer leads to the port")
        return without_token(item, context.token)

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        item = await _linked(context, context.id)
        return item and without_token(item, context.token)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """The new link is made before the old one is broken, wherever Neutron allows that."""
        wanted = await self.wanted(context)
        old = [link for link in _our_links(context) if link != str(wanted)]
        context.save(links=[*old, str(wanted)])
        # Two associations that swap their floating IPs must not unlink what the other has just linked.
        async with context.cloud.lock(FloatingIPAssociation.name):
            try:
                item = await floating_links.link(context.cloud, *wanted)
            except Blocked:
                rivals = [link for link in old if _ends(link)[1] == wanted.port]
                if not rivals:
                    raise
                item = await _link_in_place_of(context, wanted, rivals)
            for link in old:
                await floating_links.unlink(context.cloud, *_ends(link))
        context.change_id(str(wanted))
        context.save(links=None)
        return without_token(item, context.token)

    async def delete(self, context: Context) -> None:
        for link in _our_links(context):
            await floating_links.unlink(context.cloud, *_ends(link))


async def _link_in_place_of(context: Context, wanted: Link, rivals: Sequence[str]) -> Json:
    """An address takes only one floating IP, so the old one goes first, and returns if the new one fails."""
    present = [item for link in rivals if (item := await _linked(context, link))]
    for item in present:
        await floating_links.unlink(context.cloud, item["id"], item["port_id"])
    try:
        return await floating_links.link(context.cloud, *wanted)
    except NoAnswer:
        raise
    except (Failed, CloudError):
        for item in present:
            await floating_links.relink(context.cloud, item["id"], item["port_id"], item["fixed_ip_address"])
        raise


async def _linked(context: Context, link: str) -> Json:
    """The floating IP, if it leads to the port."""
    floating_ip, port = _ends(link)
    item = await floating_links.show(context.cloud, floating_ip)
    return item if item and item["port_id"] == port else None


def _our_links(context: Context) -> list[str]:
    """Besides the one in the id, any that an unfinished update may have made."""
    return list(dict.fromkeys(filter(None, [context.physical_id, *context.data.get("links", [])])))


def _ends(link: str) -> tuple[str, str]:
    floating_ip, _, port = link.rpartition(":")
    if not floating_ip or not port:
        raise Failed(f"The id of an association is FLOATING_IP_ID:PORT_ID, not '{link}'")
    return floating_ip, port
