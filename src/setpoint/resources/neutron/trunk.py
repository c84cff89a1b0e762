"""OS::Neutron::Trunk"""

from collections.abc import Mapping

from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.neutron.base import DESCRIPTION, NAME, NeutronType
from setpoint.resources.rest_fields import may_equal

_SUB_PORT = {
    "port": Property("string", required=True, refers_to="neutron.port"),
    "segmentation_type": Property("string", required=True, constraints=[AllowedValues(["vlan"])]),
    "segmentation_id": Property("integer", required=True, constraints=[Range(1, 4094)]),
}
_ENABLED = "admin_state_up"


class Trunk(NeutronType):
    """Carries further ports over one, each as a VLAN.

    Neutron neither changes the sub-ports of a disabled trunk nor deletes it, so it is enabled for that.
    """

    name = "OS::Neutron::Trunk"
    extension = "trunk"
    properties = {
        "name": NAME,
        "port": Property("string", required=True, immutable=True, refers_to="neutron.port"),
        "sub_ports": Property("list", updatable=True, items=Property("map", properties=_SUB_PORT)),
        "description": DESCRIPTION,
        _ENABLED: Property("boolean", updatable=True),
    }
    attributes = {"port_id": Attribute("string")}
    # Some back ends cannot make a trunk of a port that a server already has.
    completes = "port"
    path, envelope, quota = "/trunks", "trunk", "network.trunk"
    blanks = {"description": "", _ENABLED: True}
    shared_lists = frozenset({"sub_ports"})

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"port_id": properties["port"]}

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_equal(old.properties["port"], properties["port"])

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {"sub_ports": [], **super().body(state, properties)}

    async def put(self, context: Context, body: Json) -> Json:
        fields = dict(body)
        if "sub_ports" in fields:
            live = await self.fetch(context)
            enabled = fields.get(_ENABLED, live[_ENABLED] and context.properties[_ENABLED] is not False)
            await self._exchange(context, live, fields.pop("sub_ports"))
            if not enabled:
                fields[_ENABLED] = False
        return await (super().put(context, fields) if fields else self.fetch(context))

    async def _exchange(self, context: Context, live: Json, wanted: list[Json]) -> None:
        """Removes before it adds, since neither a port nor a VLAN can be in a trunk twice."""
        stale = [{"port_id": each["port_id"]} for each in live["sub_ports"] if each not in wanted]
        missing = [each for each in wanted if each not in live["sub_ports"]]
        if (stale or missing) and not live[_ENABLED]:
            await super().put(context, {_ENABLED: True})
        for verb, entries in (("remove", stale), ("add", missing)):
            if entries:
                async with self.refusals(context):
                    path = f"{self.url(context.id)}/{verb}_subports"
                    await context.cloud.network.put(path, {"sub_ports": entries}, repeatable=False)

    async def delete(self, context: Context) -> None:
        live = context.physical_id and await self.fetch_or_none(context)
        if live and not live[_ENABLED]:
            await super().put(context, {_ENABLED: True})
        await super().delete(context)
