"""What both kinds of security group rule share: their schema, and when two are the same rule."""

from setpoint.model.removals import Link
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.values import Json
from setpoint.resources.neutron.base import CIDR
from setpoint.resources.rest_fields import canonical

_PROTOCOL_NUMBERS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "icmp": 1,
    "icmpv6": 58,
    "igmp": 2,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ipv6-route": 43,
    "ospf": 89,
    "pgm": 113,
    "rsvp": 46,
    "sctp": 132,
    "tcp": 6,
    "udp": 17,
    "udplite": 136,
    "vrrp": 112,
}
ANY_PROTOCOL = "0"
"""What a rule by itself has to give for every protocol, since its default is TCP."""
PROTOCOLS = (AllowedValues([*range(256), *_PROTOCOL_NUMBERS]),)
_PORT = Property("integer", constraints=[Range(0, 65535)])
RULE = {
    "direction": Property(
        "string",
        "Whether the rule lets traffic in or out.",
        default="ingress",
        constraints=[AllowedValues(["ingress", "egress"])],
    ),
    "ethertype": Property(
        "string",
        "The IP version that the rule is for.",
        default="IPv4",
        constraints=[AllowedValues(["IPv4", "IPv6"])],
    ),
    "port_range_min": _PORT.described("The lowest port allowed, or for ICMP the type."),
    "port_range_max": _PORT.described("The highest port allowed, or for ICMP the code."),
    "remote_ip_prefix": Property("string", "The range of addresses at the other end.", constraints=CIDR),
    "description": Property("string", "A note on the rule."),
}


def identity(rule: Json) -> tuple[Json, ...]:
    """A group cannot hold two rules that agree in this. `rule` has Neutron's fields."""
    protocol = str(_PROTOCOL_NUMBERS.get(rule.get("protocol"), rule.get("protocol") or ""))
    if rule.get("ethertype") == "IPv6" and protocol == "1":
        protocol = "58"
    ports = (rule.get("port_range_min"), rule.get("port_range_max"))
    prefix = rule.get("remote_ip_prefix")
    return (
        rule.get("direction"),
        rule.get("ethertype"),
        protocol,
        # Neutron stores "every port" as no range.
        (None, None) if ports == (1, 65535) else ports,
        "" if prefix in ("0.0.0.0/0", "::/0") else _host_and_length(prefix),
        rule.get("remote_group_id") or "",
        rule.get("remote_address_group_id") or "",
    )


def link_of(group: str, rule: Json) -> Link:
    return "rule", group, repr(identity(rule))


def _host_and_length(prefix: str | None) -> str:
    """A key that keeps the host bits, since to Neutron 10.0.0.1/8 and 10.0.0.0/8 are different rules."""
    return canonical(prefix) + canonical((prefix or "").partition("/")[0])
