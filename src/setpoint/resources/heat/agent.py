"""The metadata of a server on which os-collect-config runs: how to poll, and what is deployed to it."""

from collections.abc import Iterator, Mapping, Sequence

from setpoint.model.callbacks import Pass
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Length, Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.heat.transports import pass_of, refuse_zaqar

POLLS = "polls for its software deployments"

_TRANSPORTS = ("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE")
_SWIFT_NAME = Property("string", constraints=[Length(min=1)])
PROPERTIES = {
    "software_config_transport": Property(
        "string", default="POLL_SERVER_CFN", updatable=True, constraints=[AllowedValues(_TRANSPORTS)]
    ),
    "deployment_swift_data": Property(
        "map", default={}, properties={"container": _SWIFT_NAME, "object": _SWIFT_NAME}, updatable=True
    ),
}


def unsupported(properties: Properties) -> Iterator[Objection]:
    yield from refuse_zaqar(properties, "software_config_transport")
    swift = properties["deployment_swift_data"]
    if (
        properties["software_config_transport"] == "POLL_TEMP_URL"
        and isinstance(swift, dict)
        and any(swift.values())
    ):
        message = "deployment_swift_data is not supported: the polled URL is the callback app's, not Swift's."
        yield Objection(message, ("deployment_swift_data",))


def metadata(state: State, deployments: Sequence[Mapping[str, Json]], first: Sequence[str] = ()) -> Json:
    """`first` are the collectors that come before the transport's own."""
    declared = dict(state.metadata or {})
    collector, settings = _collector(pass_of(state), state.properties["software_config_transport"])
    own = declared.get("os-collect-config")
    agent = {"collectors": [*first, collector, "local"], collector: settings}
    return declared | {
        "os-collect-config": (own if isinstance(own, dict) else {}) | agent,
        "deployments": list(deployments),
    }


def _collector(given: Pass, transport: str) -> tuple[str, Json]:
    if transport == "POLL_SERVER_HEAT":
        return "heat", given.login | {"stack_id": given.stack_path, "resource_name": given.resource}
    if transport == "POLL_TEMP_URL":
        return "request", {"metadata_url": given.signed_url("metadata")}
    return "cfn", {
        "metadata_url": f"{given.url}/v1/",
        "access_key_id": given.key,
        "secret_access_key": given.token,
        "stack_name": given.stack_name,
        # The agent cuts this at its first dot, and the key alone says whose metadata is meant.
        "path": f"{given.key if '.' in given.resource else given.resource}.Metadata",
    }
