"""OS::Neutron::Trunk"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from setpoint.model.capabilities import ImplicitDependencies, Linking
from setpoint.model.capture import Found, Project
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded, Link
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources import holds
from setpoint.resources.neutron.base import DESCRIPTION, NAME, NeutronType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import may_equal

_SUB_PORT = {
    "port": Property("string", "The port to carry.", required=True, refers_to="neutron.port"),
    "segmentation_type": Property(
        "string",
        "How its packets are told apart on the trunk.",
        required=True,
        constraints=[AllowedValues(["vlan"])],
    ),
    "segmentation_id": Property(
        "integer",
        "The VLAN tag under which the guest sees the port.",
        required=True,
        constraints=[Range(1, 4094)],
    ),
}
_ENABLED = "admin_state_up"


class Trunk(NeutronType, ImplicitDependencies, Linking):
    """Carries further ports over one, each as a VLAN.

    Neutron neither changes the sub-ports of a disabled trunk nor deletes it, so it is enabled for that.
    """

    name = "OS::Neutron::Trunk"
    extension = "trunk"
    properties = {
        "name": NAME,
        "port": Property(
            "string",
            "The parent port, which the server attaches and which carries untagged traffic.",
            required=True,
            immutable=True,
            refers_to="neutron.port",
        ),
        "sub_ports": Property(
            "list",
            "The further ports that it carries.",
            updatable=True,
            items=Property("map", properties=_SUB_PORT),
        ),
        "description": DESCRIPTION,
        _ENABLED: Property(
            "boolean", "False keeps others from adding or removing sub-ports.", updatable=True
        ),
    }
    attributes = {"port_id": Attribute("string", "The id of the parent port.")}
    # Some back ends cannot make a trunk of a port that a server already has.
    completes = "port"
    path, envelope, quota = "/trunks", "trunk", "network.trunk"
    blanks = {"description": "", _ENABLED: True}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"port_id": properties["port"]}

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_equal(old.properties["port"], properties["port"])

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {"sub_ports": [], **super().body(state, properties)}

    def links(self, state: State) -> Iterable[Link]:
        return self._links(state, state.properties)

    def _links(self, state: State, properties: Properties) -> dict[Link, Json]:
        return _by_link(state, self.body(state, properties)) if state.physical_id else {}

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        before = old.properties.get("sub_ports") or []
        after = changed.get("sub_ports", before) or []
        if before and (
            action is not Action.UPDATE or not is_known(after) or any(each not in after for each in before)
        ):
            return "network"
        return super().disruption(action, old, changed)

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.fetch_or_none(context)
        return [holds.cascaded(context, "sub-port", link) for link in _by_link(context, item)] if item else ()

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        holds.take_strays(context, holds.strays(context, update, partial(self._links, context)))
        return await super().changes(context, update)

    async def put(self, context: Context, body: Json) -> Json:
        fields = dict(body)
        if "sub_ports" in fields:
            live = await self.fetch(context)
            enabled = fields.get(_ENABLED, live[_ENABLED] and context.properties[_ENABLED] is not False)
            await self._exchange(context, live, _by_link(context, {"sub_ports": fields.pop("sub_ports")}))
            if not enabled:
                fields[_ENABLED] = False
        return await (super().put(context, fields) if fields else self.fetch(context))

    async def _exchange(self, context: Context, item: Json, wanted: Mapping[Link, Json]) -> None:
        """Removes before it adds, since neither a port nor a VLAN can be in a trunk twice."""
        live, held, put = _by_link(context, item), context.links.held(), super().put

        async def send(verb: str, entries: list[Json]) -> None:
            if entries and not item[_ENABLED]:
                item.update(await put(context, {_ENABLED: True}))
            if entries:
                async with self.refusals(context):
                    path = f"{self.url(context.id)}/{verb}_subports"
                    await context.cloud.network.put(path, {"sub_ports": entries}, repeatable=False)

        async def look() -> Iterable[Link]:
            return _by_link(context, await self.fetch(context))

        moved = [link for link, entry in wanted.items() if live.get(link, entry) != entry]
        for link in moved:
            if link not in held or not held[link].ours:
                raise Blocked(
                    f"Port {link[2]} is in the trunk with another VLAN, which this stack did not set"
                )
        await holds.drop(
            context,
            [*holds.unwanted(context, "sub_port", wanted), *moved],
            lambda links: send("remove", [{"port_id": link[2]} for link in links if link in live]),
        )
        await holds.take(context, wanted, look, lambda links: send("add", [wanted[link] for link in links]))

    async def delete(self, context: Context) -> None:
        live = context.physical_id and await self.fetch_or_none(context)
        if live and not live[_ENABLED]:
            await super().put(context, {_ENABLED: True})
        await super().delete(context)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        sub_ports = sorted(plain.properties.get("sub_ports", ()), key=lambda each: each["segmentation_id"])
        properties = changed(
            plain, sub_ports=sub_ports or None, admin_state_up=None if item[_ENABLED] else False
        )
        return replace(plain, properties=properties, goes_with=[item["port_id"]])


def _by_link(state: State, trunk: Json) -> dict[Link, Json]:
    return {("sub_port", str(state.physical_id), each["port_id"]): each for each in trunk["sub_ports"]}
