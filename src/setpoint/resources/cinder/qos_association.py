"""OS::Cinder::QoSAssociation"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.cloud import CloudError, NotFound
from setpoint.model.removals import Link
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources import holds
from setpoint.resources.rest_requests import segment


class QoSAssociation(ResourceType, Linking, Naming):
    """Gives volume types a QoS specification."""

    name = "OS::Cinder::QoSAssociation"
    administrative = True
    service = "block-storage"
    properties = {
        "qos_specs": Property(
            "string", "The QoS specification to apply.", required=True, refers_to="cinder.qos_specs"
        ),
        "volume_types": Property(
            "list",
            "The volume types that it applies to.",
            required=True,
            updatable=True,
            items=Property("string", refers_to="cinder.vtype"),
        ),
    }

    def identity(self, state: State) -> str | None:
        return state.physical_id and " ".join([state.physical_id, *sorted(_types(state.properties))])

    def carries_token(self, state: State) -> bool:
        return False

    def links(self, state: State) -> Iterable[Link]:
        """`adding` has those of an unfinished update, in an instance that has no record of holds."""
        return _links(state, [*_types(state.properties), *state.data.get("adding", ())])

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A volume type takes only one specification."""
        wanted = properties["volume_types"]
        overlap = not is_known(wanted) or not set(wanted).isdisjoint(_types(old.properties))
        return overlap and properties["qos_specs"] != old.properties["qos_specs"]

    def live_properties(self, state: State) -> Properties:
        declared = _types(state.properties)
        left = [each for each in declared if each in state.observed["volume_types"]]
        return {} if left == declared else {"volume_types": left}

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        return f"{context.properties['qos_specs']}:volume_types"

    async def finish(self, context: Context) -> Mapping[str, Json]:
        async def look() -> list[Link]:
            return _links(context, (await self.read(context, frozenset()) or {}).get("volume_types", ()))

        wanted = _links(context, _types(context.properties))
        await holds.take(context, wanted, look, partial(_associate, context))
        return {"volume_types": _types(context.properties)}

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        answer = await context.cloud.volume.get_or_none(_path(context, "associations"))
        return answer and {"volume_types": [each["id"] for each in answer["qos_associations"]]}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        wanted = _links(context, _types(context.properties))
        # First, so that two associations can swap their volume types.
        await holds.drop(
            context, holds.unwanted(context, "qos", wanted), partial(_disassociate, context), updating=True
        )
        return await self.finish(context)

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await holds.drop(context, links, partial(_disassociate, context))

    async def delete(self, context: Context) -> None:
        await self.unlink(context, list(context.links.held()))


def _types(properties: Properties) -> list[str]:
    return list(properties.get("volume_types") or ())


def _links(state: State, volume_types: Iterable[str]) -> list[Link]:
    return [("qos", str(state.properties.get("qos_specs")), each) for each in volume_types]


def _path(state: State, action: str) -> str:
    return f"/qos-specs/{segment(state.properties['qos_specs'])}/{action}"


async def _associate(context: Context, links: Sequence[Link]) -> None:
    for *_, each in links:
        try:
            await _change(context, "associate", each)
        except CloudError as error:
            raise (Blocked(str(error)) if "already associated" in error.message else error) from None


async def _disassociate(context: Context, links: Sequence[Link]) -> None:
    """Cinder leaves alone a type that has another specification by now."""
    for *_, each in sorted(links):
        with suppress(NotFound):
            await _change(context, "disassociate", each)


async def _change(context: Context, action: str, volume_type: str) -> None:
    # Cinder takes this change as a GET, which the client would not announce.
    if context.cloud.before_change:
        await context.cloud.before_change()
    await context.cloud.volume.get(_path(context, action), {"vol_type_id": volume_type})
