"""OS::Neutron::SecurityGroupRule"""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Linking
from setpoint.model.capture import Found, Project
from setpoint.model.links import Hold
from setpoint.model.removals import Link
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources import holds
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.rule_capturing import describe_rules
from setpoint.resources.neutron.rules import ANY_PROTOCOL, PROTOCOLS, RULE, identity, link_of
from setpoint.resources.rest_fields import may_equal

_ICMP = ("icmp", "icmpv6", "ipv6-icmp")


class SecurityGroupRule(NeutronType, Linking):
    """One rule of a security group.

    A rule can never be changed, so a token could not be taken out again. It is found by what it says.
    """

    name = "OS::Neutron::SecurityGroupRule"
    extension = "security-group"
    properties = {
        "security_group": Property(
            "string", "The group that gets the rule.", required=True, refers_to="neutron.security_group"
        ),
        **RULE,
        "protocol": Property(
            "string",
            "The IP protocol's name or number, or 0 for all of them.",
            default="tcp",
            constraints=PROTOCOLS,
        ),
        "remote_group": Property(
            "string",
            "A group whose ports are the other end, instead of `remote_ip_prefix`.",
            refers_to="neutron.security_group",
        ),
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

    def links(self, state: State) -> Iterable[Link]:
        return [self._link(state)]

    def _link(self, state: State) -> Link:
        rule = state.observed or self.body(state, state.properties)
        return link_of(str(rule.get("security_group_id")), rule)

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        """A rule that the group has already is shared, if another resource holds it."""
        link, found = self._link(context), list[Json]()

        async def look() -> list[Link]:
            found[:] = await self._identical_rules(context)
            return [link] if found else []

        async def add(_links: Sequence[Link]) -> None:
            found.append({"id": await self.post(context, self.body(context, context.properties))})

        def exists(_link: Link = link) -> str:
            return f"This rule already exists, as {found[0]['id']}"

        # A rule cannot be reworded, so one that is leaving has to go first.
        leaving = context.links.holder(link) and not context.links.holder(
            link, lambda each: each.stays or not each.keeps
        )
        if (
            leaving
            and await look()
            and (found[0].get("description") or "") != (context.properties["description"] or "")
        ):
            raise Blocked(exists())
        await holds.take(context, [link], look, add, exists)
        return str(found[0]["id"])

    async def find(self, context: ReadContext) -> Sequence[str]:
        """`before` has the rules that were there already, in an instance that has no record of holds."""
        identical = await self._identical_rules(context) if context.links.held() else []
        return [rule["id"] for rule in identical if rule["id"] not in context.data.get("before", ())]

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if context.made and not context.links.held():  # Its deletion was begun, and left the rule to others.
            link = self._link(context)
            holds.record(context, [holds.hold_for(context, link, None) or Hold(link, ours=False)])
        return await super().finish(context)

    async def delete(self, context: Context) -> None:
        delete = super().delete
        await holds.drop(context, context.links.held(), lambda _links: delete(context))

    async def _identical_rules(self, context: ReadContext) -> list[Json]:
        wanted = self.body(context, context.properties)
        rules = await self.listing(context.cloud, security_group_id=wanted["security_group_id"])
        return [rule for rule in rules if identity(rule) == identity(wanted)]

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        return (key, live, wanted) == ("protocol", None, ANY_PROTOCOL) or super().agrees(key, live, wanted)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [rule["id"] for rule in await self._identical_rules(context)]

    async def describe(self, project: Project) -> Sequence[Found]:
        return await describe_rules(project)
