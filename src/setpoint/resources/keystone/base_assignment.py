"""Roles for a user or a group that is declared elsewhere."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.keystone.grants import check_roles, grant_paths, relink, still_granted
from setpoint.resources.rest_requests import segment


class RoleAssignment(ResourceType):
    service = "identity"
    holder: ClassVar[str]
    """The property that names who gets the roles: "user" or "group"."""

    def check(self, properties: Properties) -> Iterable[Objection]:
        return check_roles(properties["roles"])

    def reference(self, state: State) -> Value:
        """Heat gives it no id, and then uses the resource's name."""
        return state.data.get("resource_name", state.physical_id)

    def identity(self, state: State) -> str | None:
        return state.physical_id and " ".join(sorted(self._paths(state.properties)))

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        live = state.observed.get("roles")
        return {} if live in (None, state.properties["roles"] or []) else {"roles": live}

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        return Legacy(self._id(context), data={"resource_name": context.resource_name})

    async def create(self, context: Context) -> str:
        context.save(resource_name=context.resource_name)
        return self._id(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await relink(context, None, self._paths)
        return {}

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        holder, roles = context.properties[self.holder], context.properties["roles"]
        if (
            await context.cloud.service(self.service).get_or_none(f"/{self.holder}s/{segment(holder)}")
            is None
        ):
            return None
        return {"roles": await still_granted(context.cloud, self.holder, holder, roles)}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        # If this is cut short, `delete` is given only the earlier properties.
        context.save(granting=[*context.data.get("granting", ()), *self._paths(context.properties)])
        await relink(context, update, self._paths)
        context.save(granting=None)
        context.change_id(self._id(context))
        return {}

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            for path in sorted({*self._paths(context.properties), *context.data.get("granting", ())}):
                await context.cloud.service(self.service).delete(path)

    def _id(self, state: State) -> str:
        return f"{state.properties[self.holder]}:roles"

    def _paths(self, properties: Properties) -> list[str]:
        return grant_paths(self.holder, properties[self.holder], properties["roles"])
