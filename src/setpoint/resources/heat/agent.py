"""The metadata of a server on which os-collect-config runs: how to poll, and what is deployed to it."""

from collections.abc import Iterator, Mapping, Sequence

from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Length, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, select
from setpoint.resources.heat.transports import credentials_of, lacks_swift, refuse_heats_queue
from setpoint.resources.swift import temp_urls

_TRANSPORTS = ("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE")
_SETTINGS = "os_collect_config"
_TAKEN_OVER = "heat_transport"
"""The key in `data` of the transport that Heat set up, for a server that was taken over."""
_SWIFT_NAME = Property("string", constraints=[Length(min=1)])
PROPERTIES = {
    "software_config_transport": Property(
        "string",
        "How the guest's agent fetches deployments.",
        default="POLL_SERVER_CFN",
        updatable=True,
        constraints=[AllowedValues(_TRANSPORTS)],
    ),
    "deployment_swift_data": Property(
        "map",
        "Where in Swift the metadata is put for `POLL_TEMP_URL`.",
        default={},
        properties={
            "container": _SWIFT_NAME.described("The Swift container, generated if left out."),
            "object": _SWIFT_NAME.described("The object's name, generated if left out."),
        },
        updatable=True,
    ),
}


def unsupported(properties: Properties) -> Iterator[Objection]:
    place = properties["deployment_swift_data"]
    if isinstance(place, dict) and isinstance(place["container"], str) and "/" in place["container"]:
        yield Objection("A container's name cannot have '/'.", ("deployment_swift_data", "container"))


def calls_back(properties: Properties) -> str | None:
    return None if _polls_swift(properties) else "polls for its software deployments"


def preflight(cloud: Cloud, properties: Properties) -> Objection | None:
    return lacks_swift(cloud, properties, "software_config_transport")


async def provide(context: Context) -> None:
    """Make the object in Swift that it is to poll, or remove one that it no longer does.

    The engine writes the metadata there, since deployments of any stack are part of it.
    """
    if _polls_swift(context.properties):
        place = context.properties["deployment_swift_data"] or {}
        container, name, heats = (
            place.get("container"),
            place.get("object"),
            temp_urls.of(context, "metadata"),
        )
        if not (
            heats and heats.issued and container in (None, heats.container) and name in (None, heats.object)
        ):
            await temp_urls.make(context, "metadata", container, name)
    else:
        await clear_up(context)


async def clear_up(context: Context) -> None:
    await temp_urls.remove(context, "metadata")


def polled_copy(server: State, *, released: bool) -> temp_urls.TempUrlObject | None:
    """Where its metadata is to be written, unless its guest polls the callback app."""
    temp_url = temp_urls.of(server, "metadata")
    # An object that the template names is its successor's once it has been released.
    return None if temp_url and released and temp_url.object != server.physical_name else temp_url


def _polls_swift(properties: Properties) -> bool:
    return bool(properties["software_config_transport"] == "POLL_TEMP_URL")


async def inherit(context: ReadContext, heat: HeatResource) -> ImportedState:
    refuse_heats_queue(context, heat, "software_config_transport")
    attributes = await heat.attributes(_SETTINGS)
    if heat.records is None:
        caveat = "has a guest that still polls Heat, and gets no deployment from here until it is replaced."
        return ImportedState(attributes=attributes, caveat=caveat)
    url = select(attributes, [_SETTINGS, "request", "metadata_url"])
    data = {_TAKEN_OVER: context.properties["software_config_transport"]}
    return ImportedState(attributes=attributes, data=data | temp_urls.inherited(context, "metadata", url))


def polls_heat(server: State) -> bool:
    """Whether its guest polls a Heat, which knows nothing of what is deployed from here."""
    return _SETTINGS in server.inherited and _TAKEN_OVER not in server.data


def metadata(state: State, deployments: Sequence[Mapping[str, Json]], first: Sequence[str] = ()) -> Json:
    """The server's metadata for os-collect-config. `first` are collectors ahead of the transport's own."""
    declared = dict(state.metadata or {})
    collector, settings = _collector(state)
    own = declared.get("os-collect-config")
    agent = {"collectors": [*first, collector, "local"], collector: settings}
    is_heats = state.data.get(_TAKEN_OVER) == state.properties["software_config_transport"]
    if is_heats and collector != "request":
        # The guest rewrites its own settings from these, and with Heat's it can still go back to Heat.
        agent = state.inherited.get(_SETTINGS) or agent
    return declared | {
        "os-collect-config": (own if isinstance(own, dict) else {}) | agent,
        "deployments": list(deployments),
    }


def _collector(state: State) -> tuple[str, Json]:
    if _polls_swift(state.properties):
        temp_url = temp_urls.of(state, "metadata")
        return "request", {"metadata_url": temp_url and temp_url.url("GET")}
    given = credentials_of(state)
    if state.properties["software_config_transport"] == "POLL_SERVER_HEAT":
        return "heat", given.login | {"stack_id": given.stack_path, "resource_name": given.resource}
    if state.properties["software_config_transport"] == "ZAQAR_MESSAGE":
        return "zaqar", given.login | {"queue_id": given.key}
    return "cfn", {
        "metadata_url": f"{given.url}/v1/",
        "access_key_id": given.key,
        "secret_access_key": given.token,
        "stack_name": given.stack_name,
        # The agent cuts this at its first dot, and the key alone says whose metadata is meant.
        "path": f"{given.key if '.' in given.resource else given.resource}.Metadata",
    }
