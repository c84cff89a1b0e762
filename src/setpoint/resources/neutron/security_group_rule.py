"""OS::Neutron::SecurityGroupRule"""

from collections.abc import Iterable, Sequence

from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.rules import PROTOCOLS, RULE, identity
from setpoint.resources.rest_fields import may_equal

_ICMP = ("icmp", "icmpv6", "ipv6-icmp")


class SecurityGroupRule(NeutronType):
    """One rule of a security group.

    A rule can never be changed, so a token could not be taken out again. It is found by what it says.
    """

    name = "OS::Neutron::SecurityGroupRule"
    properties = {
        "security_group": Property("string", required=True, refers_to="neutron.security_group"),
        **RULE,
        "protocol": Property("string", default="tcp", constraints=PROTOCOLS),
        "remote_group": Property("string", refers_to="neutron.security_group"),
    }
    path, envelope, quota = "/security-group-rules", "security_group_rule", "network.security_group_rule"

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["remote_group"] is not None and properties["remote_ip_prefix"] is not None:
            yield Objection("'remote_group' and 'remote_ip_prefix' cannot both be set", ("remote_ip_prefix",))
        low, high, protocol = (properties[key] for key in ("port_range_min", "port_range_max", "protocol"))
        # For ICMP the two numbers are a type and a code.
        ranged = (
            isinstance(low, int) and isinstance(high, int) and is_known(protocol) and protocol not in _ICMP
        )
        if ranged and low > high:
            yield Objection("'port_range_min' is above 'port_range_max'", ("port_range_min",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        if not may_equal(old.properties.get("security_group"), properties.get("security_group")):
            return False
        worst = {
            key: value if is_known(value) else old.properties.get(key) for key, value in properties.items()
        }
        return identity(self.body(old, worst)) == identity(self.body(old, old.properties))

    def carries_token(self, state: State) -> bool:
        return False

    async def prepare(self, context: Context) -> None:
        twins = await self._twins(context)
        # One that was not there before the first try is from a request of ours that got no answer.
        before = context.data.get("before", twins)
        context.save(before=before, landed=[twin for twin in twins if twin not in before] or None)

    async def create(self, context: Context) -> str:
        if landed := context.data.get("landed"):
            return str(landed[0])
        return await self.post(context, self.body(context, context.properties))

    async def find(self, context: Context) -> Sequence[str]:
        return [twin for twin in await self._twins(context) if twin not in context.data.get("before", [twin])]

    async def _twins(self, context: Context) -> list[Json]:
        wanted = self.body(context, context.properties)
        rules = await self.listing(context.cloud, security_group_id=wanted["security_group_id"])
        return [rule["id"] for rule in rules if identity(rule) == identity(wanted)]
