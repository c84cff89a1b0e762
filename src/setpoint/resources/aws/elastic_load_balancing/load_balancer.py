"""AWS::ElasticLoadBalancing::LoadBalancer."""

from collections.abc import Iterable, Sequence

from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.values import Properties, Value, is_known, select
from setpoint.resources.aws.elastic_load_balancing import server

_NUMBER = Property("integer", required=True)
_LISTENER = {
    "LoadBalancerPort": _NUMBER.described("The port to which clients connect."),
    "InstancePort": _NUMBER.described("The servers' port to which that traffic goes."),
    "Protocol": Property(
        "string",
        "Whether requests or whole connections are shared out.",
        required=True,
        constraints=[AllowedValues(["TCP", "HTTP"])],
    ),
    "SSLCertificateId": Property("string", implemented=False),
    "PolicyNames": Property("list", implemented=False),
}
_HEALTH_CHECK = {
    "Target": Property(
        "string",
        "Required but ignored, since each listener's `InstancePort` is probed.",
        required=True,
        no_effect="each listener's InstancePort is probed",
    ),
    "Interval": _NUMBER.described("Seconds between two probes of a server."),
    "Timeout": _NUMBER.described("Seconds after which a probe has failed, at most `Interval`."),
    "HealthyThreshold": _NUMBER.described("How many good probes in a row bring a server back."),
    "UnhealthyThreshold": _NUMBER.described("How many failed probes in a row take a server out."),
}
_EMPTY = (
    "CanonicalHostedZoneName",
    "CanonicalHostedZoneNameID",
    "SourceSecurityGroup.GroupName",
    "SourceSecurityGroup.OwnerAlias",
)
_INHERITED = {"key": "KeyName", **{name: name for name in ("LbImageId", "LbFlavor", "LBTimeout")}}


class LoadBalancer(StackType):
    """A nested stack with one server, which runs HAProxy. Its reference is its own name in the template."""

    name = "AWS::ElasticLoadBalancing::LoadBalancer"
    properties = {
        "AvailabilityZones": Property(
            "list",
            "Required but ignored, since Nova picks the server's zone.",
            required=True,
            no_effect="Nova chooses the server's zone",
        ),
        "Listeners": Property(
            "list", "The ports that it serves.", required=True, items=Property("map", properties=_LISTENER)
        ),
        "Instances": Property(
            "list", "The ids of the servers that get traffic, unless a group sets them.", updatable=True
        ),
        "HealthCheck": Property("map", "How a failed server is noticed.", properties=_HEALTH_CHECK),
        "SecurityGroups": Property(
            "list", "The groups that filter its traffic; a change replaces its server.", updatable=True
        ),
        "Subnets": Property("list", implemented=False),
        **dict.fromkeys(
            ("AppCookieStickinessPolicy", "LBCookieStickinessPolicy"), Property("string", implemented=False)
        ),
    }
    attributes = {
        "DNSName": Attribute("string", "Its server's address, not a host name."),
        **dict.fromkeys(_EMPTY, Attribute("string", "Always empty, as in Heat.")),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        health = properties["HealthCheck"]
        if health and is_known(health) and health["Interval"] < health["Timeout"]:
            yield Objection("'Timeout' cannot be longer than 'Interval'", ("HealthCheck", "Timeout"))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if not is_known(listeners := properties["Listeners"]):
            return
        if not listeners:
            yield Objection("'Listeners' must have at least one entry", ("Listeners",))
        elif len({each["LoadBalancerPort"] for each in listeners}) < len(listeners):
            yield Objection("'Listeners' must each have their own LoadBalancerPort", ("Listeners",))
        for index, listener in enumerate(listeners):
            for key in ("LoadBalancerPort", "InstancePort"):
                if not 0 < listener[key] < 2**16:
                    yield Objection(f"'{key}' must be a number from 1 to 65535", ("Listeners", index, key))

    def inclusion(self, properties: Properties) -> Inclusion | None:
        balancer = {key: properties[key] or [] for key in ("Instances", "Listeners", "SecurityGroups")}
        parameters = {"key": "", "balancer": balancer | {"HealthCheck": properties["HealthCheck"] or {}}}
        return Inclusion("Listeners", False, server.TEMPLATE, parameters, _INHERITED)

    def stack_reference(self, stack: Included) -> Value:
        return stack.resource

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        if name == "DNSName":
            return select(stack.output("address"), path)
        return "" if name in _EMPTY else None
