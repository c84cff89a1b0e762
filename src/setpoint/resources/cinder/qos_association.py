"""OS::Cinder::QoSAssociation"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from setpoint.model.cloud import CloudError, NotFound
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.rest_links import changed_links
from setpoint.resources.rest_requests import segment


class QoSAssociation(ResourceType):
    """Gives volume types a QoS specification."""

    name = "OS::Cinder::QoSAssociation"
    service = "block-storage"
    properties = {
        "qos_specs": Property("string", required=True, refers_to="cinder.qos_specs"),
        "volume_types": Property(
            "list", required=True, updatable=True, items=Property("string", refers_to="cinder.vtype")
        ),
    }

    def identity(self, state: State) -> str | None:
        return state.physical_id and " ".join([state.physical_id, *sorted(_types(state.properties))])

    def carries_token(self, state: State) -> bool:
        return False

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A volume type takes only one specification."""
        wanted = properties["volume_types"]
        return not is_known(wanted) or not set(wanted).isdisjoint(_types(old.properties))

    def live_properties(self, state: State) -> Properties:
        declared = _types(state.properties)
        left = [each for each in declared if each in state.observed["volume_types"]]
        return {} if left == declared else {"volume_types": left}

    async def create(self, context: Context) -> str:
        return f"{context.properties['qos_specs']}:volume_types"

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await _associate(context, _types(context.properties))
        return {"volume_types": _types(context.properties)}

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        answer = await context.cloud.volume.get_or_none(_path(context, "associations"))
        return answer and {"volume_types": [each["id"] for each in answer["qos_associations"]]}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        added, removed = changed_links(context, update, _types)
        # If this is cut short, `delete` is given only the earlier properties.
        context.save(adding=[*context.data.get("adding", ()), *added])
        await _disassociate(context, removed)
        await _associate(context, added)
        context.save(adding=None)
        return {"volume_types": _types(context.properties)}

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await _disassociate(context, {*_types(context.properties), *context.data.get("adding", ())})


def _types(properties: Properties) -> list[str]:
    return list(properties["volume_types"])


def _path(state: State, action: str) -> str:
    return f"/qos-specs/{segment(state.properties['qos_specs'])}/{action}"


async def _associate(context: Context, volume_types: Iterable[str]) -> None:
    for each in volume_types:
        try:
            await _change(context, "associate", each)
        except CloudError as error:
            raise (Blocked(str(error)) if "already associated" in error.message else error) from None


async def _disassociate(context: Context, volume_types: Iterable[str]) -> None:
    """Cinder leaves alone a type that has another specification by now."""
    for each in sorted(volume_types):
        with suppress(NotFound):
            await _change(context, "disassociate", each)


async def _change(context: Context, action: str, volume_type: str) -> None:
    # Cinder takes this change as a GET, which the client would not announce.
    if context.cloud.before_change:
        await context.cloud.before_change()
    await context.cloud.volume.get(_path(context, action), {"vol_type_id": volume_type})
