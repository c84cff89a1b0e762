"""OS::Neutron::FloatingIPAssociation"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, Failed, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.base import IP_ADDRESS
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_tokens import without_token

# Two associations that swap their floating IPs must not unlink what the other has just linked.
_MOVING: WeakKeyDictionary[Cloud, asyncio.Lock] = WeakKeyDictionary()


class FloatingIPAssociation(ResourceType):
    """Makes a floating IP lead to a port. Its id is `FLOATING_IP_ID:PORT_ID`."""

    name = "OS::Neutron::FloatingIPAssociation"
    properties = {
        "floatingip_id": Property("string", required=True, updatable=True),
        "port_id": Property("string", required=True, updatable=True, refers_to="neutron.port"),
        "fixed_ip_address": Property("string", updatable=True, constraints=IP_ADDRESS),
    }

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return floating_links.routes_to(me.properties.get("port_id"), siblings)

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        wanted, live = state.properties.get("fixed_ip_address"), state.observed.get("fixed_ip_address")
        return {"fixed_ip_address": live} if wanted and not satisfies(live, wanted) else {}

    async def create(self, context: Context) -> str:
        context.save(created=await _link(context))
        return _wanted_id(context)

    async def find(self, context: Context) -> Sequence[str]:
        """Whether it was there before does not matter: `create` would have taken it over."""
        item = await _linked(context, _wanted_id(context))
        address = context.properties.get("fixed_ip_address")
        return (
            [_wanted_id(context)]
            if item and (not address or satisfies(item["fixed_ip_address"], address))
            else []
        )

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
        wanted = _wanted_id(context)
        old = [link for link in _our_links(context) if link != wanted]
        context.save(links=[*old, wanted])
        async with _MOVING.setdefault(context.cloud, asyncio.Lock()):
            try:
                item = await _link(context)
            except Blocked:
                rivals = [link for link in old if _ends(link)[1] == context.properties["port_id"]]
                if not rivals:
                    raise
                item = await _link_in_place_of(context, rivals)
            for link in old:
                await floating_links.unlink(context.cloud, *_ends(link))
        context.change_id(wanted)
        context.save(links=None)
        return without_token(item, context.token)

    async def delete(self, context: Context) -> None:
        for link in _our_links(context):
            await floating_links.unlink(context.cloud, *_ends(link))


async def _link(context: Context) -> Json:
    address = context.properties.get("fixed_ip_address")
    return await floating_links.link(context.cloud, *_ends(_wanted_id(context)), address)


async def _link_in_place_of(context: Context, rivals: Sequence[str]) -> Json:
    """An address takes only one floating IP, so the old one goes first, and returns if the new one fails."""
    present = [item for link in rivals if (item := await _linked(context, link))]
    for item in present:
        await floating_links.unlink(context.cloud, item["id"], item["port_id"])
    try:
        return await _link(context)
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


def _wanted_id(context: Context) -> str:
    return f"{context.properties['floatingip_id']}:{context.properties['port_id']}"


def _ends(link: str) -> tuple[str, str]:
    floating_ip, _, port = link.rpartition(":")
    if not floating_ip or not port:
        raise Failed(f"The id of an association is FLOATING_IP_ID:PORT_ID, not '{link}'")
    return floating_ip, port
