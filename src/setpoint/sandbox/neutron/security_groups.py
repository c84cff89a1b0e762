"""Security groups and their rules."""

from ipaddress import ip_interface, ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import NAMED, OWNER, REFERENCE, REQUIRED, Collection, Field, invalid

PROTOCOLS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "hopopt": 0,
    "icmp": 1,
    "igmp": 2,
    "ip": 0,
    "ipip": 4,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "icmpv6": 58,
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
WITH_PORTS = (6, 17, 33, 132, 136)
ICMP = (1, 58)
IPV6_ONLY = (41, 43, 44, 58, 59, 60)


def default_group(cloud: Cloud, project_id: str) -> Row:
    """Neutron makes it when a project first needs it."""
    if group := cloud.security_groups.first("_default_of", project_id):
        return group
    call = as_service(cloud, project_id)
    group = SECURITY_GROUPS.create(call, {"description": "Default security group"})
    cloud.security_groups.save(group, name="default", _default_of=project_id)
    for ethertype in ("IPv4", "IPv6"):
        _add_standard_rule(call, group, direction="ingress", ethertype=ethertype, remote_group_id=group["id"])
    return group


def _add_standard_rule(call: Call, group: Row, **fields: str) -> None:
    rule = RULES.create(call, {"security_group_id": group["id"], "project_id": group["project_id"], **fields})
    call.cloud.rules.save(rule, description=None)
    call.cloud.security_groups.save(group)


class SecurityGroups(Collection):
    key, path, title = "security_group", "/security-groups", "SecurityGroup"
    extra_filters = ("shared",)
    fields = NAMED | {"stateful": Field(checks.boolean, True)}

    def table(self, cloud: Cloud) -> Table:
        return cloud.security_groups

    def derived(self, call: Call, row: Row) -> Row:
        rules = call.cloud.rules.find("security_group_id", row["id"])
        return {"shared": False, "security_group_rules": [RULES.view(call, rule) for rule in rules]}

    def prepare(self, call: Call, row: Row) -> None:
        _refuse_default_name(row)

    def created(self, call: Call, row: Row) -> None:
        for ethertype in ("IPv4", "IPv6"):
            _add_standard_rule(call, row, direction="egress", ethertype=ethertype)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        if row.get("_default_of") and "name" in changes:
            raise Refusal(
                409, "Updating default security group not allowed.", "SecurityGroupCannotUpdateDefault"
            )
        _refuse_default_name(changes)
        if changes.get("stateful", row["stateful"]) != row["stateful"]:
            _refuse_if_used(call, row)

    def release(self, call: Call, row: Row) -> None:
        _refuse_if_used(call, row)
        if row.get("_default_of") and not call.admin:
            message = "Insufficient rights for removing default security group."
            raise Refusal(409, message, "SecurityGroupCannotRemoveDefault")
        for index in ("security_group_id", "remote_group_id"):
            for rule in call.cloud.rules.find(index, row["id"]):
                call.cloud.rules.remove(rule)


def _refuse_default_name(given: Row) -> None:
    if given.get("name", "").lower() == "default":
        raise Refusal(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists")


def _refuse_if_used(call: Call, group: Row) -> None:
    if call.cloud.ports.first("security_groups", group["id"]):
        raise Refusal(409, f"Security Group {group['id']} in use.", "SecurityGroupInUse")


def _protocol(value: object) -> str | None:
    name = str(value).lower()
    if value is not None and name not in PROTOCOLS and not (name.isdecimal() and int(name) <= 255):
        message = f"Security group rule protocol {value} not supported."
        raise Refusal(400, message, "SecurityGroupRuleInvalidProtocol")
    return None if value is None else name


def _port(value: object) -> int | None:
    try:
        return None if value is None else int(checks.integer(0, 65535)(value))
    except ValueError:
        raise Refusal(400, f"Invalid value for port {value}", "SecurityGroupInvalidPortValue") from None


def _prefix(value: object) -> str | None:
    try:
        return None if value is None else str(ip_interface(str(value)))
    except ValueError:
        raise Refusal(400, f"Invalid CIDR {value} given as IP prefix.", "InvalidCIDR") from None


def _ethertype(value: object) -> object:
    return checks.one_of("IPv4", "IPv6")({"ipv4": "IPv4", "ipv6": "IPv6"}.get(str(value).lower(), value))


class Rules(Collection):
    key, path, title = "security_group_rule", "/security-group-rules", "SecurityGroupRule"
    fields = {
        "project_id": OWNER,
        "tenant_id": OWNER,
        "description": Field(checks.text(), "", update=False),
        "security_group_id": Field(checks.text(), REQUIRED, update=False),
        "direction": Field(checks.one_of("ingress", "egress"), REQUIRED, update=False),
        "ethertype": Field(_ethertype, "IPv4", update=False),
        "protocol": Field(_protocol, None, update=False),
        "port_range_min": Field(_port, None, update=False),
        "port_range_max": Field(_port, None, update=False),
        "remote_ip_prefix": Field(_prefix, None, update=False),
        "remote_group_id": Field(checks.optional(checks.text()), None, update=False),
        "remote_address_group_id": Field(REFERENCE, None, update=False),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.rules

    def derived(self, call: Call, row: Row) -> Row:
        prefix, group = row["remote_ip_prefix"], call.cloud.security_groups[row["security_group_id"]]
        return {
            "normalized_cidr": prefix and str(ip_network(prefix, strict=False)),
            "belongs_to_default_sg": "_default_of" in group,
        }

    def prepare(self, call: Call, row: Row) -> None:
        group = SECURITY_GROUPS.get(call, row["security_group_id"])
        if row["ethertype"] == "IPv6" and row["protocol"] in ("icmp", "icmpv6", "1"):
            row["protocol"] = "58" if row["protocol"] == "1" else "ipv6-icmp"
        _check_ports(row)
        _check_remote(call, row)
        if _number(row) in WITH_PORTS and (row["port_range_min"], row["port_range_max"]) == (1, 65535):
            row["port_range_min"] = row["port_range_max"] = None
        for other in call.cloud.rules.find("security_group_id", group["id"]):
            if _meaning(other) == _meaning(row):
                message = f"Security group rule already exists. Rule id is {other['id']}."
                raise Refusal(409, message, "SecurityGroupRuleExists")
        row["revision_number"] = 0
        SECURITY_GROUPS.touch(call.cloud, group)

    def release(self, call: Call, row: Row) -> None:
        SECURITY_GROUPS.touch(call.cloud, call.cloud.security_groups[row["security_group_id"]])


def _number(rule: Row) -> int | None:
    protocol: str | None = rule["protocol"]
    return None if protocol is None else int(PROTOCOLS.get(protocol, protocol))


def _meaning(rule: Row) -> tuple[object, ...]:
    prefix = None if rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0") else rule["remote_ip_prefix"]
    same = ("direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id")
    return (_number(rule), prefix, *(rule[name] for name in same))


def _check_ports(rule: Row) -> None:
    low, high, number = rule["port_range_min"], rule["port_range_max"], _number(rule)
    if low is None and high is None:
        return
    if number is None:
        raise Refusal(400, "A port range needs a protocol.", "SecurityGroupProtocolRequiredWithPorts")
    if number in ICMP:
        if max(low or 0, high or 0) > 255:
            raise Refusal(400, "An ICMP type or code must be 0 to 255.", "SecurityGroupInvalidIcmpValue")
        if low is None:
            raise Refusal(400, "An ICMP code needs an ICMP type.", "SecurityGroupMissingIcmpType")
    elif number not in WITH_PORTS:
        raise Refusal(
            400, f"Protocol {rule['protocol']} has no ports.", "SecurityGroupInvalidProtocolForPort"
        )
    elif 0 in (low, high):
        raise Refusal(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
    elif low is None or high is None or low > high:
        raise Refusal(400, "port_range_min must be <= port_range_max", "SecurityGroupInvalidPortRange")


def _check_remote(call: Call, rule: Row) -> None:
    prefix, ethertype = rule["remote_ip_prefix"], rule["ethertype"]
    if (
        sum(bool(rule[name]) for name in ("remote_ip_prefix", "remote_group_id", "remote_address_group_id"))
        > 1
    ):
        raise Refusal(400, "A rule can have only one kind of remote.", "SecurityGroupMultipleRemoteEntites")
    if prefix and f"IPv{ip_interface(prefix).version}" != ethertype:
        message = f"Conflicting value ethertype {ethertype} for CIDR {prefix}"
        raise Refusal(400, message, "SecurityGroupRuleParameterConflict")
    if ethertype == "IPv4" and _number(rule) in IPV6_ONLY:
        message = f"Invalid ethertype IPv4 for protocol {rule['protocol']}."
        raise Refusal(400, message, "SecurityGroupEthertypeConflictWithProtocol")
    if rule["remote_address_group_id"]:
        raise invalid("the sandbox has no address groups")
    if rule["remote_group_id"]:
        SECURITY_GROUPS.get(call, rule["remote_group_id"])


SECURITY_GROUPS, RULES = SecurityGroups(), Rules()
