"""OS::Octavia::HealthMonitor"""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Properties, is_known
from setpoint.resources.octavia.base import ON, TEXT, BalancerPart, may_stay

_SECONDS = Property("integer", required=True, updatable=True, constraints=[Range(min=0)])
_TYPES = AllowedValues(["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"])
_METHODS = AllowedValues(["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"])
_OF_HTTP = ("http_method", "url_path", "expected_codes")


class HealthMonitor(BalancerPart):
    """Probes the members of a pool, and takes out those that fail."""

    name = "OS::Octavia::HealthMonitor"
    properties = {
        "pool": Property(
            "string", "The pool whose members are probed.", required=True, refers_to="octavia.pool"
        ),
        "type": Property("string", "The kind of probe.", required=True, constraints=[_TYPES]),
        "delay": _SECONDS.described("Seconds from one probe of a member to the next."),
        "timeout": _SECONDS.described("Seconds that a member has to answer a probe."),
        "max_retries": Property(
            "integer",
            "How many probes in a row a member must pass to count as healthy.",
            required=True,
            updatable=True,
            constraints=[Range(1, 10)],
        ),
        "http_method": Property(
            "string", "The method of an HTTP probe.", updatable=True, constraints=[_METHODS]
        ),
        "url_path": TEXT.described("The path that an HTTP probe asks for."),
        "expected_codes": TEXT.described("The HTTP statuses that pass, such as `200,202` or `200-204`."),
        "admin_state_up": ON,
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
    }
    attributes = {"pools": Attribute("list", "The pools that it probes, each a map with an `id`.")}
    path, envelope = "/lbaas/healthmonitors", "healthmonitor"
    belongs_to = ("pool", "pools")
    blanks = dict.fromkeys(_OF_HTTP)

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        """Octavia would say so only after the monitor that this replaces has gone."""
        if is_known(kind := properties["type"]) and kind not in ("HTTP", "HTTPS"):
            for key in _OF_HTTP:
                if properties[key] and is_known(properties[key]):
                    yield Objection(f"Octavia takes no '{key}' for a monitor of type {kind}", (key,))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_stay(old, properties, "pool")
