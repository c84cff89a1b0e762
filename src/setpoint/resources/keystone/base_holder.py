"""What users and groups have in common: they hold roles."""

from collections.abc import Iterable, Sequence, Set

from setpoint.model.capabilities import Linking
from setpoint.model.removals import Cascaded, Link
from setpoint.model.resource_type import Objection
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.keystone.base import KeystoneType
from setpoint.resources.keystone.grants import (
    check_roles,
    grant_links,
    live_grants,
    relink,
    revoke,
    still_granted,
)
from setpoint.resources.rest_links import drifted_links


class RoleHolder(KeystoneType, Linking):
    """A user or a group. Its grants go when it does."""

    administrative = True
    unique = ("name", "domain")
    not_fields = frozenset({"roles", "groups"})

    def links_of(self, holder: str, properties: Properties) -> list[Link]:
        return grant_links(self.envelope, holder, properties.get("roles"))

    async def memberships(self, context: ReadContext) -> list[Link]:
        raise NotImplementedError

    def links(self, state: State) -> Iterable[Link]:
        return self.links_of(state.physical_id, state.properties) if state.physical_id else ()

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        if await self.fetch_or_none(context) is None:
            return ()
        links = await live_grants(context.cloud, self.envelope, context.id) + await self.memberships(context)
        return [holds.cascaded(context, link[0], link) for link in links]

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await revoke(context, links)

    def check(self, properties: Properties) -> Iterable[Objection]:
        return check_roles(properties["roles"])

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return self.not_fields if self.not_fields & changed else ()

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **drifted_links(state, "roles")}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update is None or update.keys & self.not_fields:
            await relink(context, self.envelope, context.id, self.links_of(context.id, context.properties))
        return item

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if wanted:
            return {}
        return {
            "roles": await still_granted(
                context.cloud, self.envelope, context.id, context.properties["roles"]
            )
        }
