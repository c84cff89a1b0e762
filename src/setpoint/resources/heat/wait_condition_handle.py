"""OS::Heat::WaitConditionHandle."""

import json
import shlex

from setpoint.model.schema import Attribute
from setpoint.model.steps import State
from setpoint.model.values import Json, Value
from setpoint.resources.heat.handles import Handle, swift_url
from setpoint.resources.heat.transports import credentials_of, signal_transport


class WaitConditionHandle(Handle):
    """Where guests send the signals that a wait condition counts."""

    name = "OS::Heat::WaitConditionHandle"
    properties = {"signal_transport": signal_transport("TOKEN_SIGNAL")}
    attributes = {
        "token": Attribute("string", "The `X-Auth-Token` for a signal, with `TOKEN_SIGNAL`.", secret=True),
        "endpoint": Attribute("string", "The URL to POST a signal to, with `TOKEN_SIGNAL`."),
        "curl_cli": Attribute(
            "string", "A `curl` command that sends a signal, with `TOKEN_SIGNAL`.", secret=True
        ),
        "signal": Attribute(
            "string", "JSON text with the URL and any login for the other transports.", secret=True
        ),
    }

    def attribute(self, state: State, name: str) -> Value:
        given, transport = credentials_of(state), state.properties["signal_transport"]
        if name == "signal":
            return json.dumps(_how_to_signal(state, transport))
        if transport != "TOKEN_SIGNAL":
            return None
        headers = (
            f"X-Auth-Token: {given.token}",
            "Content-Type: application/json",
            "Accept: application/json",
        )
        curl = [
            "curl",
            "-i",
            "-X",
            "POST",
            *(word for each in headers for word in ("-H", each)),
            given.endpoint,
        ]
        return {"token": given.token, "endpoint": given.endpoint, "curl_cli": shlex.join(curl)}.get(name)


def _how_to_signal(state: State, transport: str) -> Json:
    given = credentials_of(state)
    if transport == "TEMP_URL_SIGNAL":
        return {"alarm_url": swift_url(state)}
    if transport == "CFN_SIGNAL":
        return {"alarm_url": given.signed_url("waitcondition")}
    if transport in ("HEAT_SIGNAL", "ZAQAR_SIGNAL"):
        place = {"alarm_url": given.endpoint} if transport == "HEAT_SIGNAL" else {"queue_id": given.key}
        return given.login | {"username": given.key, "domain_id": "default"} | place
    return {} if transport == "NO_SIGNAL" else None
