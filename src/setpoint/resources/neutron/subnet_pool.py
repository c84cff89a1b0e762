"""OS::Neutron::SubnetPool"""

from collections.abc import Iterable, Sequence
from ipaddress import collapse_addresses, ip_network
from itertools import combinations, product, starmap

from setpoint.model.capabilities import ChangeRules, Naming
from setpoint.model.removals import Usage
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Length, Property, Range
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.neutron.base import CIDR, NAME, TAGS, NeutronType
from setpoint.resources.neutron.subnet import may_overlap
from setpoint.resources.rest_fields import may_equal

_COUNT = Property("integer", updatable=True, constraints=[Range(min=0)])
_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")


class SubnetPool(NeutronType, ChangeRules, Naming):
    """Address ranges from which subnets are cut. It can grow, but not shrink."""

    name = "OS::Neutron::SubnetPool"
    extension = "subnet_allocation"
    properties = {
        "name": NAME,
        "prefixes": Property(
            "list",
            "The ranges to cut subnets from, which an update can only widen.",
            required=True,
            updatable=True,
            constraints=[Length(min=1)],
            items=Property("string", constraints=CIDR),
        ),
        "address_scope": Property(
            "string",
            "The scope in which its addresses must be unique.",
            updatable=True,
            refers_to="neutron.address_scope",
            requires=Extension("address-scope"),
        ),
        "default_quota": _COUNT.described(
            "What one project may take: addresses for IPv4, or /64 networks for IPv6."
        ),
        "min_prefixlen": _COUNT.described("The prefix length of the largest subnet allowed."),
        "default_prefixlen": _COUNT.described("The prefix length of a subnet that asks for none."),
        "max_prefixlen": _COUNT.described("The prefix length of the smallest subnet allowed."),
        "is_default": Property(
            "boolean",
            "Whether it is the cloud's default pool for its IP version.",
            default=False,
            updatable=True,
        ),
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
        "shared": Property("boolean", "Whether every project may take subnets from it.", default=False),
        "tags": TAGS,
    }
    provides = "neutron.subnetpool"
    shareable = True
    path, envelope, quota = "/subnetpools", "subnetpool", "network.subnetpool"
    blanks = {"address_scope_id": None}
    shared_lists = frozenset({"prefixes"})

    def check(self, properties: Properties) -> Iterable[Objection]:
        given = [key for key in _LENGTHS if properties[key] and is_known(properties[key])]
        for low, high in combinations(given, 2):
            if properties[low] > properties[high]:
                yield Objection(f"'{low}' is above '{high}'", (low,))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key == "prefixes" and is_known(after[key]) and not _covers(after[key], before[key]):
            return Effect.REFUSE
        return super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return "the new prefixes must include all of the old ones"

    def delete_first(self, old: State, properties: Properties) -> bool:
        """There is one default pool, and the pools of an address scope cannot overlap."""
        if old.properties["is_default"] and properties["is_default"]:
            return True
        before, after = old.properties["prefixes"], properties["prefixes"]
        same_scope = may_equal(old.properties["address_scope"], properties["address_scope"])
        return same_scope and (not is_known(after) or any(starmap(may_overlap, product(before, after))))

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        subnets = await context.cloud.network.listing("/subnets", "subnets", {"subnetpool_id": context.id})
        return [Usage(f"subnet {each['id']}", (each["id"],)) for each in subnets]

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        # Neutron joins neighbouring prefixes, and what others have added cannot be taken out.
        return _covers(live, wanted) if key == "prefixes" else super().agrees(key, live, wanted)


def _covers(outer: list[str], inner: list[str]) -> bool:
    def joined(prefixes: list[str], version: int) -> list[Json]:
        ranges: list[Json] = [ip_network(prefix, strict=False) for prefix in prefixes]
        return list(collapse_addresses(each for each in ranges if each.version == version))

    return all(joined([*outer, *inner], version) == joined(outer, version) for version in (4, 6))
