"""The schema of the hosts file."""

from setpoint.client.json_schemas.parts import Node, described, document, list_of, map_of, with_keys
from setpoint.hosts.file import AGGREGATE_KEYS, HOST_KEYS, HOST_NAME, MAINTENANCE
from setpoint.hosts.placement import CUSTOM_TRAIT

# Numbers and booleans count as the text that is written.
_TEXT = {"type": ["string", "number", "boolean"]}
_TEXT_OR_NOTHING = {"type": [*_TEXT["type"], "null"]}
_KEYS = {
    "availability_zone": described(
        "The aggregate's zone, which Nova can change but not remove.", _TEXT_OR_NOTHING
    ),
    "metadata": described("All its metadata, except the zone.", map_of(_TEXT) | {"type": "object"}),
    "hosts": described(
        "All its members, by the host name of their compute service.",
        list_of(_TEXT | {"pattern": f"^{HOST_NAME.pattern}$"}),
    ),
    "state": described(
        "`absent` removes the members and deletes the aggregate.", {"enum": ["present", "absent"]}
    ),
    "traits": described(
        "All the host's `CUSTOM_` traits. Others are kept.",
        list_of({"type": "string", "pattern": f"^{CUSTOM_TRAIT.pattern}$"}),
    ),
    "maintenance": described(
        "`manual` drains the host, `termination` offboards it, and `none` enables it.",
        {"enum": [*MAINTENANCE, "", None]},
    ),
    "reason": described("Why the host is in maintenance, as Nova shows it.", _TEXT_OR_NOTHING),
}


def hosts_schema() -> Node:
    aggregate, host = (with_keys({key: _KEYS[key] for key in keys}) for keys in (AGGREGATE_KEYS, HOST_KEYS))
    sections = {
        "aggregates": described("The aggregates to manage, by name.", map_of(aggregate)),
        "hosts": described("The compute hosts to manage, by name.", map_of(host)),
    }
    return document("Setpoint hosts file", with_keys(sections))
