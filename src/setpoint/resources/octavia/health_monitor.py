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
        "pool": Property("string", required=True, refers_to="octavia.pool"),
        "type": Property("string", required=True, constraints=[_TYPES]),
        "delay": _SECONDS,
        "timeout": _SECONDS,
        "max_retries": Property("integer", required=True, updatable=True, constraints=[Range(1, 10)]),
        "http_method": Property("string", updatable=True, constraints=[_METHODS]),
        "url_path": TEXT,
        "expected_codes": TEXT,
        "admin_state_up": ON,
        "tenant_id": Property("string"),
    }
    attributes = {"pools": Attribute("list")}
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
