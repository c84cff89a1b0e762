"""Heat's custom constraints: those that can be decided here, and the names of those that need a cloud."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from setpoint.model.problems import did_you_mean
from setpoint.model.values import Value
from setpoint.template.values import Refusal, from_json, quoted

_CLOUD_KINDS = {
    "barbican": "container secret",
    "blazar": "reservation",
    "cinder": "backup qos_specs snapshot volume vtype",
    "designate": "zone",
    "glance": "image",
    "ironic": "node portgroup",
    "keystone": "domain group project region role service user",
    "magnum": "cluster_template",
    "manila": "share_network share_snapshot share_type",
    "mistral": "workflow",
    "neutron": "address_scope flow_classifier network port port_pair port_pair_group qos_policy router "
    "security_group segment subnet subnetpool lbaas.listener lbaas.loadbalancer lbaas.pool lbaas.provider "
    "taas.tap_flow taas.tap_service",
    "nova": "flavor host keypair server",
    "octavia": "availabilityzone availabilityzoneprofile flavor flavorprofile l7policy listener "
    "loadbalancer pool",
    "trove": "flavor",
    "zaqar": "queue",
}
CLOUD_SIDE = frozenset(f"{api}.{kind}" for api, kinds in _CLOUD_KINDS.items() for kind in kinds.split())
_ALWAYS_MET = ("nova.network", "test_constr")

_MAC = re.compile(
    r"(?i)[0-9a-f]{1,2}([:-])(?:[0-9a-f]{1,2}\1){4}[0-9a-f]{1,2}"
    r"|[0-9a-f]{1,4}([:.-])[0-9a-f]{1,4}\2[0-9a-f]{1,4}"
    r"|[0-9a-f]{5,6}[:-][0-9a-f]{5,6}|[0-9a-f]{11,12}"
)
_DNS_LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")


def _address(text: str) -> bool:
    return bool(ipaddress.ip_address(text)) and "%" not in text


def _cidr(text: str) -> bool:
    """Host bits may be set, but an IPv4 prefix must be a length and not a mask."""
    interface = ipaddress.ip_interface(text)
    return "/" in text and "%" not in text and (interface.version == 6 or str(interface) == text)


def _dns_name(text: str) -> bool:
    name = text.removesuffix(".")
    labels = name.split(".")
    numeric_top = text.endswith(".") and len(labels) > 1 and labels[-1].isdigit()
    return len(name) <= 255 and all(map(_DNS_LABEL.fullmatch, labels)) and not numeric_top


def _moment(text: str) -> datetime:
    from iso8601 import parse_date

    return parse_date(text)


def _cron(text: str) -> bool:
    from croniter import croniter

    return croniter.is_valid(text)


def _timezone(text: str) -> bool:
    from zoneinfo import ZoneInfo

    return bool(ZoneInfo(text))


# For each: what it is called in a message, whether it may be empty, and its test.
_LOCAL: Mapping[str, tuple[str, bool, Callable[[str], object]]] = {
    "ip_addr": ("an IP address", False, _address),
    "net_cidr": ("a network such as 10.0.0.0/24", False, _cidr),
    "ip_or_cidr": ("an IP address or a network", False, lambda t: _cidr(t) if "/" in t else _address(t)),
    "mac_addr": ("a MAC address", False, lambda text: _MAC.fullmatch(text.removesuffix("\n"))),
    "dns_name": ("a DNS name in lower case", True, _dns_name),
    "rel_dns_name": (
        "a DNS name in lower case, without a final dot",
        True,
        lambda text: not text.endswith(".") and len(text) <= 252 and _dns_name(text),
    ),
    "dns_domain": (
        "a DNS name in lower case that ends in a dot",
        True,
        lambda t: t[-1] == "." and _dns_name(t),
    ),
    "iso_8601": ("an ISO 8601 date or time", False, _moment),
    "expiration": ("an ISO 8601 time in the future", True, lambda t: _moment(t.strip()) > datetime.now(UTC)),
    "cron_expression": ("a cron expression", True, _cron),
    "timezone": ("a time zone such as Europe/Paris", True, _timezone),
    "json_string": ("JSON text", True, lambda text: [from_json(text)]),
}


def check_custom(name: str, value: Value) -> None:
    if name in CLOUD_SIDE or name in _ALWAYS_MET:
        return
    if name not in _LOCAL:
        close = did_you_mean(name, [*_LOCAL, *CLOUD_SIDE])
        raise Refusal(f"has the unknown custom constraint '{name}'", suggestion=close)
    what, may_be_empty, test = _LOCAL[name]
    try:
        met = (may_be_empty and not value) or (isinstance(value, str) and test(value))
    except (ValueError, LookupError, OSError, OverflowError, Refusal):
        met = False
    if not met:
        raise Refusal(f"must be {what}", quoted(value))
