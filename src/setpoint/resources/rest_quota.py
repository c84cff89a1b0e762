"""A project's limits in one service. They always exist, so creating sets them and deleting resets them."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Property, Range
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.rest_requests import segment

LIMIT = Property("integer", updatable=True, constraints=[Range(min=-1)])


def limits(*keys: str) -> dict[str, Property]:
    """The schema of a quota type."""
    return {"project": Property("string", required=True, refers_to="keystone.project")} | dict.fromkeys(
        keys, LIMIT
    )


class QuotaType(ResourceType):
    path: ClassVar[str]
    """The project's id is added to it."""
    envelope: ClassVar[str]
    renamed: ClassVar[Mapping[str, str]] = {}
    """The field of each limit that the API spells differently."""

    def check(self, properties: Properties) -> Iterable[Objection]:
        if not self._limits(properties):
            keys = ", ".join(sorted(self.properties.keys() - {"project"}))
            yield Objection(f"At least one of these must be set: {keys}")

    def reference(self, state: State) -> Value:
        """Heat's is a generated name."""
        return state.physical_name if state.physical_id == _id(state) else state.physical_id

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        wanted = self._limits(state.properties)
        live = {key: state.observed.get(self._field(key), limit) for key, limit in wanted.items()}
        return {key: limit for key, limit in live.items() if limit != wanted[key]}

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        return Legacy(_id(context))

    async def create(self, context: Context) -> str:
        return _id(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return await self._set(context, self.properties)

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        answer = await context.cloud.service(self.service).get(self.url(context))
        return dict(answer[self.envelope])

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """As in Heat, a limit that leaves the template keeps its value."""
        return await self._set(context, update.keys)

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await context.cloud.service(self.service).delete(self.url(context))

    def url(self, state: State) -> str:
        return f"{self.path}/{segment(state.properties['project'])}"

    async def send(self, context: Context, fields: dict[str, Json]) -> Mapping[str, Json]:
        """Set these limits, and return them all."""
        answer = await context.cloud.service(self.service).put(self.url(context), {self.envelope: fields})
        return dict(answer[self.envelope])

    async def _set(self, context: Context, keys: Iterable[str]) -> Mapping[str, Json]:
        wanted = self._limits(context.properties)
        fields = {self._field(key): wanted[key] for key in keys if key in wanted}
        return await self.send(context, fields) if fields else context.observed

    def _limits(self, properties: Properties) -> dict[str, Json]:
        return {key: limit for key, limit in properties.items() if key != "project" and limit is not None}

    def _field(self, key: str) -> str:
        return self.renamed.get(key, key)


def _id(state: State) -> str:
    """A successor for the same project gets the same, and so its limits are not reset with the old one."""
    return f"{state.properties['project']}:quota"
