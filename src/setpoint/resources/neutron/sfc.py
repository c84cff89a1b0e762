"""What the objects of Neutron's service chaining have in common."""

from collections.abc import Sequence
from typing import ClassVar

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.removals import Usage
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json, Value, is_known
from setpoint.resources.neutron.base import NeutronType

_PORT_USERS = (
    ("sfc", "port_pair", ("ingress", "egress")),
    ("flow_classifier", "flow_classifier", ("logical_source_port", "logical_destination_port")),
)


async def users_of_port(cloud: Cloud, port: str) -> list[Usage]:
    """The pairs and classifiers that keep Neutron from deleting a port."""
    found = []
    for extension, kind, fields in _PORT_USERS:
        for field in fields if await cloud.has_extension(extension) else ():
            items = await cloud.network.listing(f"/sfc/{kind}s", f"{kind}s", {field: port})
            found += [_usage(kind, each) for each in items]
    return list(dict.fromkeys(found))


def may_share(held: Json, planned: Value) -> bool:
    """Whether a list that may be unknown could have one of these ids."""
    return bool(held) and (not is_known(planned) or any(each in held for each in planned or ()))


def _usage(kind: str, item: Json) -> Usage:
    return Usage(f"{kind.replace('_', ' ')} {item['id']}", (item["id"],))


class ChainPart(NeutronType, Naming):
    status, extension = "unsupported", "sfc"
    blanks = {"description": ""}
    carries_traffic = True
    listed_in: ClassVar[str] = ""
    """The kind of object that lists such as this, and so keeps them from being deleted."""

    def is_captured(self) -> bool:
        return True

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        if not (self.listed_in and await context.cloud.has_extension("sfc")):
            return []
        items = await context.cloud.network.listing(f"/sfc/{self.listed_in}s", f"{self.listed_in}s")
        return [_usage(self.listed_in, each) for each in items if context.id in each[f"{self.envelope}s"]]

    async def holders(self, context: Context) -> Sequence[str]:
        return [usage.description for usage in await self.usages(context)]
