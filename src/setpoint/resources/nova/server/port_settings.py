"""How `port_extra_properties` become the fields of a Neutron port, and how a port differs from them."""

from setpoint.model.values import Json, Properties
from setpoint.resources.nova.server import networks

_PAIRS = "allowed_address_pairs"
_FIELDS = {
    "admin_state_up": "admin_state_up",
    "binding:vnic_type": "binding:vnic_type",
    "port_security_enabled": "port_security_enabled",
    "propagate_uplink_status": "propagate_uplink_status",
    "qos_policy": "qos_policy_id",
}
_DEFAULTS = {
    "admin_state_up": True,
    "binding:vnic_type": "normal",
    "port_security_enabled": True,
    "propagate_uplink_status": True,
    "qos_policy_id": None,
}


def fields(entry: Properties) -> dict[str, Json]:
    """The port fields that the entry asks for and that can be updated. A given port is left as it is."""
    extras = {} if entry.get("port") else networks.extras(entry)
    found = dict(extras.get("value_specs") or {})
    found |= {field: extras[key] for key, field in _FIELDS.items() if extras.get(key) not in (None, "")}
    if extras.get(_PAIRS):
        found[_PAIRS] = [{key: pair[key] for key in pair if pair[key]} for pair in extras[_PAIRS]]
    return found


def missing(port: Json, entry: Properties) -> dict[str, Json]:
    """The update that gives the port what the entry asks for."""
    wanted = fields(entry)
    pairs = [pair for pair in wanted.pop(_PAIRS, []) if not _among(pair, port.get(_PAIRS) or [], port)]
    changes = {field: value for field, value in wanted.items() if port.get(field) != value}
    return changes | ({_PAIRS: [*(port.get(_PAIRS) or []), *pairs]} if pairs else {})


def has_drifted(port: Json, entry: Properties) -> bool:
    """Whether the port differs from the entry, apart from `value_specs`, which Neutron may respell."""
    return any(field in port for field in missing(port, entry).keys() & {_PAIRS, *_DEFAULTS})


def withdrawn(port: Json, earlier: Properties, entry: Properties) -> dict[str, Json]:
    """The update that takes back what only the earlier entry asked for."""
    before, after = fields(earlier), fields(entry)
    dropped = (before.keys() - after.keys()) & _DEFAULTS.keys()
    changes: dict[str, Json] = {key: _DEFAULTS[key] for key in dropped if port.get(key) != _DEFAULTS[key]}
    live = port.get(_PAIRS) or []
    kept = [
        pair
        for pair in live
        if _among(pair, after.get(_PAIRS, []), port) or not _among(pair, before.get(_PAIRS, []), port)
    ]
    return changes | ({_PAIRS: kept} if kept != live else {})


def _among(pair: Json, pairs: list[Json], port: Json) -> bool:
    def identity(one: Json) -> tuple[str, str]:
        return one["ip_address"].lower(), networks.plain_mac(one.get("mac_address") or port["mac_address"])

    return identity(pair) in map(identity, pairs)
