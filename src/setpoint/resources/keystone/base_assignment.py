"""Roles for a user or a group that is declared elsewhere."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import ClassVar
from urllib.parse import unquote

from setpoint.model.capabilities import Forecast, Linking, Naming
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.removals import Link
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds
from setpoint.resources.keystone.grants import (
    check_roles,
    grant_links,
    path_of,
    relink,
    revoke,
    still_granted,
)
from setpoint.resources.rest_requests import segment


class RoleAssignment(ResourceType, Forecast, Linking, Naming):
    administrative = True
    service = "identity"
    holder: ClassVar[str]
    """The property that names who gets the roles: "user" or "group"."""

    def check(self, properties: Properties) -> Iterable[Objection]:
        return check_roles(properties["roles"])

    def reference(self, state: State) -> Value:
        """Heat gives it no id, and then uses the resource's name."""
        return state.data.get("resource_name", state.physical_id)

    def identity(self, state: State) -> str | None:
        return state.physical_id and " ".join(sorted(map(path_of, self._grants(state.properties))))

    def links(self, state: State) -> Iterable[Link]:
        """Version 0.1 recorded no holds, and stored the paths of an unfinished update as `granting`."""
        begun = (("grant", *map(unquote, path.split("/")[1:])) for path in state.data.get("granting", ()))
        return [*self._grants(state.properties), *begun]

    def carries_token(self, state: State) -> bool:
        return False

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return ("roles",)

    def live_properties(self, state: State) -> Properties:
        live = state.observed.get("roles")
        return {} if live in (None, state.properties["roles"] or []) else {"roles": live}

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return ImportedState(self._id(context), data={"resource_name": context.resource_name})

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        context.save(resource_name=context.resource_name)
        return self._id(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await self._relink(context)
        return {}

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        holder, roles = context.properties[self.holder], context.properties["roles"]
        if (
            await context.cloud.service(self.service).get_or_none(f"/{self.holder}s/{segment(holder)}")
            is None
        ):
            return None
        return {"roles": await still_granted(context.cloud, self.holder, holder, roles)}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        await self._relink(context)
        context.change_id(self._id(context))
        return {}

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await revoke(context, links)

    async def delete(self, context: Context) -> None:
        await revoke(context, context.links.held())

    async def _relink(self, context: Context) -> None:
        await relink(context, self.holder, context.properties[self.holder], self._grants(context.properties))

    def _id(self, state: State) -> str:
        return f"{state.properties[self.holder]}:roles"

    def _grants(self, properties: Properties) -> list[Link]:
        return grant_links(self.holder, str(properties.get(self.holder)), properties.get("roles"))
