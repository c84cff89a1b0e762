"""OS::Octavia::HealthMonitor"""

from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Properties
from setpoint.resources.octavia.base import ON, TEXT, BalancerPart, may_stay

_SECONDS = Property("integer", required=True, updatable=True, constraints=[Range(min=0)])
_TYPES = AllowedValues(["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"])
_METHODS = AllowedValues(["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"])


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
    blanks = dict.fromkeys(("http_method", "url_path", "expected_codes"))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_stay(old, properties, "pool")
