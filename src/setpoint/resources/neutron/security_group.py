"""OS::Neutron::SecurityGroup"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.removals import Cascaded, Link, Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Busy, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.neutron import cascades, users
from setpoint.resources.neutron.base import NAME, NeutronType
from setpoint.resources.neutron.refusals import ports_where
from setpoint.resources.neutron.rule_capturing import describe_group
from setpoint.resources.neutron.rules import PROTOCOLS, RULE, identity, link_of
from setpoint.resources.rest import RELATED, earlier_properties

_RULES = "security_group_rules"
_INLINE_RULE = {
    **RULE,
    "protocol": Property(
        "string", "The IP protocol's name or number; if left out, all of them.", constraints=PROTOCOLS
    ),
    "remote_mode": Property(
        "string",
        "Which of the two `remote_` keys says who the other end is.",
        default="remote_ip_prefix",
        constraints=[AllowedValues(["remote_ip_prefix", "remote_group_id"])],
    ),
    "remote_group_id": Property(
        "string",
        "The group at the other end, if `remote_mode` says so; by default this one.",
        refers_to="neutron.security_group",
    ),
}
_OPEN_EGRESS = [{"direction": "egress", "ethertype": ethertype} for ethertype in ("IPv4", "IPv6")]


class SecurityGroup(NeutronType, Linking, Naming):
    """A set of firewall rules for ports. All outgoing traffic is allowed, unless a rule is for egress."""

    name = "OS::Neutron::SecurityGroup"
    extension = "security-group"
    properties = {
        "name": NAME,
        "description": Property("string", "A note on the group.", updatable=True),
        "rules": Property(
            "list",
            "The traffic to allow.",
            default=[],
            updatable=True,
            items=Property("map", properties=_INLINE_RULE),
        ),
        "stateful": Property(
            "boolean",
            "Whether replies to allowed traffic pass without a rule of their own.",
            updatable=True,
            requires=Extension("stateful-security-group"),
            implied=True,
        ),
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

    def links(self, state: State) -> Iterable[Link]:
        return self._links(state, state.properties)

    def _links(self, state: State, properties: Properties) -> dict[Link, Json]:
        rules = _meant(state, self.rules(properties)).values()
        return {link_of(state.physical_id, rule): rule for rule in rules} if state.physical_id else {}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """The group's rules, and the rules of other groups that name it, which may be somebody else's."""
        item = await self.fetch_or_none(context)
        if item is None:
            return ()
        found = [
            holds.cascaded(context, "rule", link_of(context.id, rule), rule["id"]) for rule in item[_RULES]
        ]
        query = {"remote_group_id": context.id}
        for rule in await context.cloud.network.listing("/security-group-rules", _RULES, query):
            if (group := rule["security_group_id"]) != context.id:
                link = link_of(group, rule)
                here = any(
                    each.here and each.physical_id in (group, rule["id"])
                    for each in context.links.holders(link[:2])
                )
                own = here and holds.cascaded(context, "rule", link).own
                found.append(Cascaded("rule of another group", rule["id"], own=own))
        return [*found, *await cascades.rbac_policies(context.cloud, context.id)]

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        declared = self.rules(context.properties)
        if wanted:
            return {}
        expected, given = _meant(context, declared), context.data.get("given_rules", [])
        others = [
            rule["id"] for rule in item[_RULES] if identity(rule) not in expected and rule["id"] not in given
        ]
        return {"strays": [rule for rule in others if await context.lookup(rule) is None]}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update and not update.keys & self.not_fields:
            return item
        declared, wanted = self.rules(context.properties), self._links(context, context.properties)
        earlier = [self.rules(each) for each in earlier_properties(context, update)] if update else []
        holds.take_strays(context, holds.strays(context, update, partial(self._links, context)))
        rules = _Rules(context, item[_RULES])
        if not context.made:
            if _has_egress(declared):
                holds.take_strays(
                    context, (link for link, rule in rules.live.items() if rule["direction"] == "egress")
                )
            # A cloud can be set to put more rules into every new group.
            ours = context.links.held().keys() | wanted.keys()
            context.save(
                given_rules=[rule["id"] for link, rule in rules.live.items() if link not in ours] or None
            )
        unwanted = holds.unwanted(context, "rule", wanted)
        if not any(map(_has_egress, [declared, *earlier])):
            # Then the open egress rules are the cloud's doing, and are neither added nor removed.
            for rule in _OPEN_EGRESS:
                del wanted[link_of(context.id, rule)]
        await rules.exchange(wanted, unwanted)
        return {**item, _RULES: list(rules.live.values())}

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        item = await self.fetch_or_none(context)
        await holds.drop(context, links, _Rules(context, item[_RULES] if item else []).remove)

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        # It was not there a moment ago, so an earlier request has landed. Another look settles it.
        if error.kind == "SecurityGroupRuleExists":
            return Busy(str(error))
        return await super().meaning(context, error, deleting)

    async def users(self, context: ReadContext) -> Sequence[Usage]:
        return await users.of_security_group(context)

    async def holders(self, context: Context) -> Sequence[str]:
        return await ports_where(context.cloud, security_groups=context.id)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        return await describe_group(project, item, plain)


class _Rules:
    """The rules of a group while a step changes them."""

    def __init__(self, context: Context, live: list[Json]) -> None:
        self._context = context
        self.live = {link_of(context.id, rule): rule for rule in live}

    async def exchange(self, wanted: Mapping[Link, Json], unwanted: Sequence[Link]) -> None:
        """Adds before it removes, so that traffic which stays allowed never stops."""
        context = self._context

        async def add(links: Sequence[Link]) -> None:
            body = {_RULES: [{**wanted[link], "security_group_id": context.id} for link in links]}
            added = (await context.cloud.network.post("/security-group-rules", body))[_RULES]
            self.live |= {link_of(context.id, rule): rule for rule in added}

        await holds.take(context, wanted, self._look, add)
        await holds.drop(context, unwanted, self.remove, updating=context.made)
        held = context.links.held()
        differing = (link for link, rule in wanted.items() if not _same(self.live[link], rule))
        if reworded := [link for link in differing if holds.is_last(context, held[link])]:
            await self.remove(reworded)
            await add(reworded)

    async def _look(self) -> Collection[Link]:
        """The live rules. They are read again only for a group in service, which others may have changed."""
        if (context := self._context).made:
            query = {"security_group_id": context.id}
            live = await context.cloud.network.listing("/security-group-rules", _RULES, query)
            self.live = {link_of(context.id, rule): rule for rule in live}
        return self.live

    async def remove(self, links: Sequence[Link]) -> None:
        for link in links:
            if rule := self.live.pop(link, None):
                await self._context.cloud.network.delete(f"/security-group-rules/{rule['id']}")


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
    return (live.get("description") or "") == wanted.get("description", "") and bool(
        live.get("remote_ip_prefix")
    ) == ("remote_ip_prefix" in wanted)
