"""What Neutron's objects have in common: `value_specs`, tags, statuses and the meaning of refusals."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar

from setpoint.model.capabilities import Prefetching
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.removals import Cascaded
from setpoint.model.requirements import Feature, Requirement
from setpoint.model.schema import Custom, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import prefetch
from setpoint.resources.neutron import automatic_addresses, cascades, extensions
from setpoint.resources.neutron.refusals import interpret
from setpoint.resources.rest import RestType
from setpoint.resources.rest_fields import merged, satisfies

NAME = Property("string", "Its name in Neutron, generated if left out.", updatable=True)
DESCRIPTION = Property("string", "A note that Neutron keeps with it.", updatable=True)
TAGS = Property(
    "list",
    "Labels by which Neutron's listings can be filtered.",
    updatable=True,
    items=Property("string"),
    requires=extensions.TAGS,
)
VALUE_SPECS = Property(
    "map", "Further fields for Neutron's request, passed on as they are.", default={}, updatable=True
)
ADMIN_STATE_UP = Property(
    "boolean", "False switches it off without deleting it.", default=True, updatable=True
)
QOS_POLICY = Property(
    "string",
    "The QoS policy that governs its traffic.",
    updatable=True,
    refers_to="neutron.qos_policy",
    requires=extensions.QOS,
)
PORT_SECURITY = Property(
    "boolean",
    "Whether security groups and anti-spoofing rules apply.",
    updatable=True,
    requires=extensions.PORT_SECURITY,
    implied=True,
)
IP_ADDRESS = (Custom("ip_addr"),)
CIDR = (Custom("net_cidr"),)
ROUTE = Property(
    "map",
    properties={
        "destination": Property(
            "string", "The range of addresses that the route is for.", required=True, constraints=CIDR
        ),
        "nexthop": Property(
            "string", "The address to which those packets are handed.", required=True, constraints=IP_ADDRESS
        ),
    },
)


def old_spelling(key: str, refers_to: str) -> Property:
    return Property(
        "string", f"An old spelling of `{key}`.", status="hidden", moves_to=key, refers_to=refers_to
    )


def require_sight(context: ReadContext) -> None:
    """Raise if a 404 is no proof: Neutron gives a member the same for another project's object."""
    if _is_out_of_sight(context):
        owner = context.observed["project_id"]
        raise CloudError(
            f"Cannot tell whether {context.id} exists: it belongs to project {owner}, "
            "whose objects only an administrator is shown",
            403,
        )


def _is_out_of_sight(context: ReadContext) -> bool:
    seen, login = context.observed, context.cloud.login
    foreign = seen.get("project_id") not in (None, "", login.project_id)
    return foreign and not (login.is_privileged or seen.get("shared") or seen.get("router:external"))


class NeutronType(RestType, Prefetching):
    service = "network"
    pending = frozenset({"BUILD"})
    failed = frozenset({"ERROR", "DEGRADED"})
    survives_error = True
    owner_filter = "project_id"
    carries_traffic: ClassVar[bool] = False
    """Replacing, deleting or disabling it cuts off whatever uses it."""
    shareable: ClassVar[bool] = False
    """RBAC policies can share it, and go with it."""

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        policies = await cascades.rbac_policies(context.cloud, context.id) if self.shareable else ()
        return [*await super().cascade(context), *policies]

    def cuts_traffic(self, key: str, old: State, value: Value) -> bool:
        """Whether giving the property this value, which may be unknown, does so too."""
        return key == "admin_state_up" and value is not True

    async def holders(self, context: Context) -> Sequence[str]:
        """What keeps it from being deleted."""
        return ()

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        body.pop("tags", None)
        # As in Heat, `value_specs` has the last word.
        value_specs = body.pop("value_specs", {})
        return {**body, **value_specs}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        plain = "name" in self.attributes and not properties.get("value_specs")
        return {"name": properties["name"]} if plain and properties.get("name") is not None else {}

    def requirements(self, action: Action, old: State | None, changed: Properties) -> Iterable[Requirement]:
        """A field in `value_specs` needs what its property does."""
        specs = changed.get("value_specs")
        for key, schema in self.properties.items() if isinstance(specs, dict) else ():
            field = self.field(key)
            if isinstance(schema.requires, Feature) and not schema.asks_nothing((specs or {}).get(field)):
                yield Requirement(schema.requires, f"The field {field}", ("value_specs", field))

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        if action is Action.UPDATE:
            specs = changed.get("value_specs")
            fields = {**changed, **specs} if isinstance(specs, dict) else changed
            cut = any(self.cuts_traffic(key, old, value) for key, value in fields.items())
        else:
            cut = action in (Action.REPLACE, Action.DELETE)
        return "network" if cut and self.carries_traffic else None

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key in ("dns_name", "dns_domain"):
            return bool((live or "").lower() == wanted.lower())
        if key == "external_gateway_info" and live and (wishes := (wanted or {}).get("external_fixed_ips")):
            held = automatic_addresses.chosen_for_gateway(live.get("external_fixed_ips") or [], wishes)
            live = {**live, "external_fixed_ips": held}
        return super().agrees(key, live, wanted)

    def live_properties(self, state: State) -> Properties:
        live, value_specs = state.observed, state.properties.get("value_specs") or {}
        drifted = {
            key: value for key, value in super().live_properties(state).items() if key not in value_specs
        }
        changed = {
            field: live[field]
            for field, value in value_specs.items()
            if field in live and not self.agrees(field, live[field], value)
        }
        if changed and self.properties["value_specs"].updatable:
            drifted["value_specs"] = {**value_specs, **changed}
        tags = state.properties.get("tags")
        if tags is not None and not satisfies(live.get("tags"), list(set(tags))):
            drifted["tags"] = live.get("tags") or []
        return drifted

    def written(self, item: Json) -> dict[str, Value]:
        """A type with no property for the description has it in `value_specs`."""
        written, in_specs = super().written(item), {"description", "value_specs"} & self.properties.keys()
        if item.get("description") and in_specs == {"value_specs"}:
            written["value_specs"] = {"description": item["description"]}
        return written

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        if self.parents:
            return ()
        ids = (each.id for each in contexts)
        items = await prefetch.in_neutron(cloud, self.path, self.listed_as(self.path), "id", ids)
        return prefetch.as_shown(self.service, self.path, self.envelope, items)

    async def fetch_or_none(self, context: ReadContext) -> Json:
        item = await super().fetch_or_none(context)
        if item is None:
            require_sight(context)
        return item

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None and _is_out_of_sight(context):
            await self.fetch_or_none(context)
        await super().delete(context)

    async def when_ready(self, context: Context, item: Json) -> Json:
        """The status of what has been in service follows its back end, and says nothing of an update."""
        if context.made and item is not None and item.get(self.status_field) in self.failed:
            return item
        return await super().when_ready(context, item)

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        return await interpret(error, partial(self.holders, context) if deleting else None)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update and "tags" not in update.keys:
            return item
        live, wanted = item.get("tags") or [], list(dict.fromkeys(context.properties.get("tags") or []))
        tags = merged(live, filter(None, update.earlier("tags")) if update else (), wanted)
        if set(tags) == set(live):
            return item
        # One request for all of them, since a tag with a slash cannot be addressed by itself.
        answer = await context.cloud.network.put(f"{self.url(context.id)}/tags", {"tags": tags})
        return {**item, "tags": answer["tags"]}
