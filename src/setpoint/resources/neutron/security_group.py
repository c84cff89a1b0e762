"""OS::Neutron::SecurityGroup"""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Busy, Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.base import NAME, NeutronType
from setpoint.resources.neutron.refusals import ports_where
from setpoint.resources.neutron.rules import PROTOCOLS, RULE, identity
from setpoint.resources.rest import RELATED, earlier_properties

_RULES = "security_group_rules"
_INLINE_RULE = {
    **RULE,
    "protocol": Property("string", constraints=PROTOCOLS),
    "remote_mode": Property(
        "string",
        default="remote_ip_prefix",
        constraints=[AllowedValues(["remote_ip_prefix", "remote_group_id"])],
    ),
    "remote_group_id": Property("string", refers_to="neutron.security_group"),
}
_OPEN_EGRESS = [{"direction": "egress", "ethertype": ethertype} for ethertype in ("IPv4", "IPv6")]


class SecurityGroup(NeutronType):
    """A set of firewall rules for ports. All outgoing traffic is allowed, unless a rule is for egress."""

    name = "OS::Neutron::SecurityGroup"
    properties = {
        "name": NAME,
        "description": Property("string", updatable=True),
        "rules": Property("list", default=[], updatable=True, items=Property("map", properties=_INLINE_RULE)),
        "stateful": Property("boolean", updatable=True),
    }
    provides = "neutron.security_group"
    path, envelope = "/security-groups", "security_group"
    not_fields = frozenset({"rules"})
    blanks = {"description": "", "stateful": True}
    keeps_token = False

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["name"] == "default":
            yield Objection("The name 'default' belongs to the group that every project has", ("name",))

    def rules(self, properties: Properties) -> list[Json]:
        return properties["rules"] if isinstance(properties.get("rules"), list) else []

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        rules = self.rules(properties)
        count = len(rules) + (0 if _has_egress(rules) else len(_OPEN_EGRESS))
        return {"network.security_group": 1, "network.security_group_rule": count}

    def live_properties(self, state: State) -> Properties:
        """Declared rules that have gone, and rules that nobody's template declares."""
        declared, live = self.rules(state.properties), state.observed.get(_RULES, [])
        present = {identity(rule) for rule in live}
        strays = state.observed.get(RELATED, {}).get("strays", [])
        rules = [rule for rule in declared if identity(_fields(state, rule)) in present]
        rules += [_as_declared(rule) for rule in live if rule["id"] in strays]
        return {**super().live_properties(state), **({"rules": rules} if rules != declared else {})}

    async def post(self, context: Context, body: Json) -> str:
        # Without the extension every group is stateful, and the field is refused.
        if body.get("stateful") and not await context.cloud.has_extension("stateful-security-group"):
            del body["stateful"]
        return await super().post(context, body)

    async def related(self, context: Context, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        declared = self.rules(context.properties)
        if wanted or not declared:
            return {}
        expected, given = _meant(context, declared), context.data.get("given_rules", [])
        others = [
            rule["id"] for rule in item[_RULES] if identity(rule) not in expected and rule["id"] not in given
        ]
        return {"strays": [rule for rule in others if await context.lookup(rule) is None]}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update and not update.keys & self.not_fields:
            return item
        declared, live = self.rules(context.properties), item[_RULES]
        wanted = _meant(context, declared)
        earlier = [self.rules(each) for each in earlier_properties(context, update)] if update else []
        ours = {key for rules in earlier for key in _meant(context, rules)}
        if not context.made:
            if _has_egress(declared):
                ours |= {identity(rule) for rule in live if rule["direction"] == "egress"}
            # A cloud can be set to put more rules into every new group.
            given = [rule["id"] for rule in live if identity(rule) not in ours | wanted.keys()]
            context.save(given_rules=given or None)
        if not any(map(_has_egress, [declared, *earlier])):
            # Then the open egress rules are the cloud's doing, and are neither added nor removed.
            for rule in _OPEN_EGRESS:
                del wanted[identity(rule)]
                ours.discard(identity(rule))
        stale = [
            rule for rule in live if identity(rule) in ours and not _same(rule, wanted.get(identity(rule)))
        ]
        return {**item, _RULES: await _exchange(context, live, stale, wanted)}

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        # It was not there a moment ago, so an earlier request has landed. Another look settles it.
        if error.kind == "SecurityGroupRuleExists":
            return Busy(str(error))
        return await super().meaning(context, error, deleting)

    async def holders(self, context: Context) -> Sequence[str]:
        return await ports_where(context.cloud, security_groups=context.id)


async def _exchange(
    context: Context, live: list[Json], stale: list[Json], wanted: Mapping[Json, Json]
) -> list[Json]:
    """Adds before it removes, so that traffic which stays allowed never stops. Returns the new rules."""

    async def add(rules: list[Json]) -> list[Json]:
        body = {_RULES: [{**rule, "security_group_id": context.id} for rule in rules]}
        return (await context.cloud.network.post("/security-group-rules", body))[_RULES] if rules else []

    present = {identity(rule) for rule in live}
    added = await add([rule for key, rule in wanted.items() if key not in present])
    for rule in stale:
        await context.cloud.network.delete(f"/security-group-rules/{rule['id']}")
    reworded = await add([wanted[key] for key in dict.fromkeys(map(identity, stale)) if key in wanted])
    return [rule for rule in live if rule not in stale] + added + reworded


def _meant(state: State, declared: list[Json]) -> dict[Json, Json]:
    """The rules of a group that declares these, by identity."""
    rules = [_fields(state, rule) for rule in declared] + ([] if _has_egress(declared) else _OPEN_EGRESS)
    return {identity(rule): rule for rule in rules}


def _has_egress(rules: list[Json]) -> bool:
    return any(isinstance(rule, dict) and rule.get("direction") == "egress" for rule in rules)


def _fields(state: State, rule: Json) -> Json:
    """`remote_mode` says which remote counts. A remote group that is not named is this one."""
    if rule.get("remote_mode") == "remote_group_id":
        remote = {
            "remote_group_id": rule.get("remote_group_id") or state.physical_id,
            "remote_ip_prefix": None,
        }
    else:
        remote = {"remote_group_id": None}
    fields = {**rule, **remote, "remote_mode": None}
    return {key: value for key, value in fields.items() if value not in (None, "")}


def _as_declared(rule: Json) -> Json:
    declared = {key: rule.get(key) for key in _INLINE_RULE}
    declared["remote_mode"] = "remote_group_id" if rule.get("remote_group_id") else "remote_ip_prefix"
    if address_group := rule.get("remote_address_group_id"):
        declared["remote_address_group_id"] = address_group
    return declared


def _same(live: Json, wanted: Json) -> bool:
    """Whether two rules of one identity are also worded alike."""
    return (
        wanted is not None
        and (live.get("description") or "") == wanted.get("description", "")
        and bool(live.get("remote_ip_prefix")) == ("remote_ip_prefix" in wanted)
    )
