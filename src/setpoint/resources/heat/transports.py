"""What the types that guests talk to share."""

from setpoint.model.callbacks import GuestCredentials
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Failed, State
from setpoint.model.values import Properties, same
from setpoint.resources.swift.api import SERVICE as SWIFT

SIGNAL_TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL")


def signal_transport(default: str) -> Property:
    allowed = list(dict.fromkeys([*SIGNAL_TRANSPORTS, default]))
    return Property(
        "string",
        "How the guest sends its signal.",
        default=default,
        constraints=[AllowedValues(allowed)],
    )


def refuse_heats_queue(state: State, heat: HeatResource, key: str = "signal_transport") -> None:
    """A takeover keeps guests as they are, and these use queues in a project that is Heat's own."""
    if heat.records and (transport := state.properties.get(key)) in ("ZAQAR_SIGNAL", "ZAQAR_MESSAGE"):
        raise Failed(f"With {key} {transport}, its guest uses a queue that only Heat can reach.")


def waits(properties: Properties) -> str | None:
    """Why it needs the callback app."""
    elsewhere = properties.get("signal_transport") in ("NO_SIGNAL", "TEMP_URL_SIGNAL")
    return None if elsewhere else "waits for a guest's signal"


def lacks_swift(cloud: Cloud, properties: Properties, key: str = "signal_transport") -> Objection | None:
    transport = properties.get(key)
    if transport not in ("TEMP_URL_SIGNAL", "POLL_TEMP_URL") or cloud.offers(SWIFT):
        return None
    return Objection(f"{key} {transport} needs the {SWIFT} service, which this cloud does not have.", (key,))


def changed_while_waiting(state: State, properties: Properties) -> str | None:
    """The reason to replace an unfinished wait that has changed: finishing it first might never end."""
    unfinished = not state.made and state.physical_id and not same(state.properties, properties)
    return "its properties changed while it was still waiting" if unfinished else None


def credentials_of(state: State) -> GuestCredentials:
    assert state.callback, "The engine gives credentials to every type that asks for one."
    return state.callback
