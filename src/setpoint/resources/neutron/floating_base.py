"""What a floating IP is under each of its type names."""

from collections.abc import Sequence

from setpoint.model.capabilities import Linking
from setpoint.model.cloud import CloudError
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded, Link
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.lookups import Lookup

_BY_ID = Lookup("/floatingips", "floatingips", "id")


class FloatingIPType(NeutronType, Linking):
    extension = "router"
    path, envelope, quota = "/floatingips", "floatingip", "network.floatingip"
    survives_error = True

    def loses_data(self, state: State) -> str | None:
        """Even an address that the template names may go to another project as soon as it is free."""
        address = state.observed.get("floating_ip_address")
        return f"its public address {address or ''}".rstrip() if state.made else None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        led_somewhere = old.properties.get("port_id") or old.properties.get("InstanceId")
        return "network" if action is not Action.UPDATE or (changed and led_somewhere) else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await _listed(context) or await self.fetch_or_none(context)
        if item is None:
            return ()
        if item["port_id"]:
            return [
                holds.cascaded(context, "association", floating_links.link_of(context.id, item["port_id"]))
            ]
        if not item.get("port_forwardings"):
            return ()
        # The floating IP shows them without their ids.
        path = f"{self.url(context.id)}/port_forwardings"
        return [
            Cascaded("port forwarding", each["id"])
            for each in await context.cloud.network.listing(path, "port_forwardings")
        ]

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await floating_links.drop(context, links)


async def _listed(context: ReadContext) -> Json:
    """The floating IP as a listing shows it. None proves nothing: a cloud may even forbid the listing."""
    try:
        return next(iter(await _BY_ID.find(context.cloud, context.id)), None)
    except CloudError as error:
        if error.is_outage:
            raise
        return None
