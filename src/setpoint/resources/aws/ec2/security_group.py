"""AWS::EC2::SecurityGroup."""

import re
from collections.abc import Iterable, Iterator

from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import security_group as neutron

_GROUP = Property("string", refers_to="neutron.security_group")
_RULE = {
    "CidrIp": Property("string", "The range of addresses at the other end."),
    "FromPort": Property("string", "The lowest port allowed, or -1 for all."),
    "ToPort": Property("string", "The highest port allowed, or -1 for all."),
    "IpProtocol": Property("string", "The protocol's name or number, or -1 for all."),
    "SourceSecurityGroupId": _GROUP.described("A security group whose ports are the other end."),
    "SourceSecurityGroupName": _GROUP.described(
        "Like `SourceSecurityGroupId`, which wins if both are given."
    ),
    "SourceSecurityGroupOwnerId": Property("string", implemented=False),
}
_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}
_PORTS = {"FromPort": "port_range_min", "ToPort": "port_range_max"}
_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,9}\s*")


class SecurityGroup(neutron.SecurityGroup):
    """A Neutron security group, which serves every network of the project whatever its `VpcId`."""

    name = "AWS::EC2::SecurityGroup"
    alias_of = neutron.SecurityGroup.name
    properties = {
        "GroupDescription": Property("string", "The description that the Neutron group gets.", required=True),
        "VpcId": Property(
            "string",
            "Ignored, since the group serves the whole project.",
            no_effect="a security group belongs to the project, not to a network",
        ),
        "SecurityGroupIngress": Property(
            "list", "Rules that let traffic in.", updatable=True, items=Property("map", properties=_RULE)
        ),
        "SecurityGroupEgress": Property(
            "list",
            "Rules that let traffic out; with none, all of it may leave.",
            updatable=True,
            items=Property("map", properties=_RULE),
        ),
    }
    not_fields = frozenset(_DIRECTIONS)

    def check(self, properties: Properties) -> Iterable[Objection]:
        return ()

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        for key, index, rule in _entries(properties):
            for end in _PORTS:
                if isinstance(rule.get(end), str) and not _NUMBER.fullmatch(rule[end]):
                    yield Objection(f"'{end}' must be a whole number", (key, index, end))
            if rule.get("CidrIp") and _source(rule):
                yield Objection("A rule cannot have both 'CidrIp' and a source group", (key, index, "CidrIp"))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {"name": state.physical_name, "description": properties["GroupDescription"]}

    def rules(self, properties: Properties) -> list[Json]:
        return [_in_neutrons_words(rule, _DIRECTIONS[key]) for key, _, rule in _entries(properties)]

    def live_properties(self, state: State) -> Properties:
        """Rules that have drifted are given in Neutron's words, since EC2's cannot say all of them."""
        declared = self.rules(state.properties)
        live = super().live_properties(state).get("rules", declared)
        return {
            key: found
            for key, direction in _DIRECTIONS.items()
            if (found := _going(live, direction)) != _going(declared, direction)
        }


def _entries(properties: Properties) -> Iterator[tuple[str, int, Json]]:
    for key in _DIRECTIONS:
        if isinstance(rules := properties.get(key), list):
            yield from ((key, index, rule) for index, rule in enumerate(rules) if isinstance(rule, dict))


def _going(rules: list[Json], direction: str) -> list[Json]:
    return [rule for rule in rules if rule["direction"] == direction]


def _source(rule: Json) -> Json:
    return rule.get("SourceSecurityGroupId") or rule.get("SourceSecurityGroupName")


def _in_neutrons_words(rule: Json, direction: str) -> Json:
    """An EC2 rule as a Neutron rule. To EC2, -1 means every port or protocol."""
    if "direction" in rule:
        return rule
    numbers = {
        field: int(rule[end]) for end, field in _PORTS.items() if _NUMBER.fullmatch(str(rule.get(end)))
    }
    cidr, protocol = rule.get("CidrIp"), rule.get("IpProtocol")
    return {
        "direction": direction,
        "ethertype": "IPv6" if isinstance(cidr, str) and ":" in cidr else "IPv4",
        "protocol": None if protocol == "-1" else protocol,
        **{field: number for field, number in numbers.items() if number >= 0},
        "remote_mode": "remote_group_id" if _source(rule) else "remote_ip_prefix",
        "remote_group_id": _source(rule),
        "remote_ip_prefix": cidr,
    }
