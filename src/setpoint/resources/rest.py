"""The lifecycle of an object that lives in one REST collection.

A plain type declares its schema and where its objects are. One with more to it overrides the hooks.
`RestRequests` has the rest of the declaration: the path, the envelope and the statuses. `RestCapturing`
describes a project's objects from it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from setpoint.model.capabilities import Adoptable, Cascading, Discoverable, Forecast, HealthChecks
from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.marks import Clues, Listed
from setpoint.model.removals import Cascaded
from setpoint.model.requirements import Feature
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources import listings
from setpoint.resources.rest_capturing import RestCapturing
from setpoint.resources.rest_fields import Fields, merged, satisfies
from setpoint.resources.rest_finders import Finder, InDescription, fields_of, matching_ids

RELATED = "related objects"
"""The key of `observed` that holds what other requests told about the object. `show` leaves it out."""


class RestType(RestCapturing, Adoptable, Cascading, Discoverable, Forecast, HealthChecks):
    finder: ClassVar[Finder] = InDescription(by_project=True)
    quota: ClassVar[str | None] = None
    renamed: ClassVar[Mapping[str, str]] = {}
    """The field of each property whose name `Fields` cannot guess."""
    blanks: ClassVar[Mapping[str, Json]] = {}
    """What to send for a field that is no longer set. Any other keeps its value."""
    shared_lists: ClassVar[frozenset[str]] = frozenset()
    """Fields to which others may add entries, which an update leaves alone."""
    keeps_token: ClassVar[bool] = True
    """The token stays as the description of an object that was given none: one request less."""
    updates_whole: ClassVar[bool] = False
    """An update has to send the fields that stay, too."""
    deletes_slowly: ClassVar[bool] = False
    """The object outlasts the answer to its deletion, and is waited for."""
    cascades: ClassVar[Mapping[str, str]] = {}
    """The fields that list what the cloud deletes with the object, each with the noun for its items."""

    # Hooks.

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """The fields that these properties ask for."""
        others = self.not_fields | self.parents
        schema = {key: item for key, item in self.properties.items() if key not in others}
        body = self._fields.of(schema, properties)
        return {"name": state.physical_name, **body} if "name" in schema else body

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """The fields that an update has to send."""
        wanted = self.body(context, context.properties)
        earlier = self.earlier_bodies(context, update)
        target = {**self.blanks, **wanted}
        changes = {
            field: value
            for field, value in target.items()
            if any(body.get(field) != wanted.get(field) for body in earlier)
        }
        if shared := self.shared_lists & changes.keys():
            live = await self.fetch(context)
            for field in shared:
                ours = [body.get(field) or [] for body in earlier]
                changes[field] = merged(live.get(field) or [], ours, changes[field])
        return changes

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        """Set what takes requests of its own, after the create (`update` is None) or an update."""
        return item

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        """What `read` needs of other objects: for the `wanted` attributes, or else to see drift."""
        return {}

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """A listing that has at least the objects which match. The finder checks each."""
        try:
            return await self.listing(context.cloud, context, **filters)
        except NotFound:
            if self.parents:
                return []
            raise

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        """Whether this property's field is as it was asked to be."""
        return satisfies(live, wanted)

    def earlier_bodies(self, context: Context, update: Update) -> list[dict[str, Json]]:
        """Each set of fields that the cloud may hold before this update."""
        return [self.body(context, each) for each in earlier_properties(context, update)]

    # Judging.

    def field(self, key: str) -> str:
        return self._fields.name(key, self.properties[key])

    def merges(self, key: str) -> bool:
        return key == "tags" or self.field(key) in self.shared_lists

    def delete_first(self, old: State, properties: Properties) -> bool:
        moves = any(
            is_known(properties[key]) and properties[key] != old.properties[key] for key in self.parents
        )
        return not moves and self.finder.excludes(old, properties)

    def carries_token(self, state: State) -> bool:
        return self.finder.carries_token

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return {self.quota: 1} if self.quota else {}

    def attribute(self, state: State, name: str) -> Value:
        if name == "show":
            return {key: value for key, value in state.observed.items() if key != RELATED}
        return state.observed.get(RELATED, {}).get(name, state.observed.get(name))

    def broken(self, state: State) -> str | None:
        status = state.observed.get(self.status_field)
        return f"its status is {status}" if str(status).upper() == "ERROR" else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = (await self.fetch_or_none(context) if self.cascades else None) or {}
        return [
            Cascaded(noun, str(each["id"] if isinstance(each, dict) else each))
            for field, noun in self.cascades.items()
            for each in _listed(item.get(field))
        ]

    def actual_properties(self, state: State) -> Properties:
        body, actual = self.body(state, state.properties), {}
        for key, schema in self.properties.items():
            field, declared = self.field(key), state.properties.get(key)
            if declared is not None and field in body and field in state.observed:
                differs = not schema.updatable and not self.agrees(key, state.observed[field], body[field])
                actual[key] = self._fields.as_property(schema, state.observed[field]) if differs else declared
        return {**actual, **self.live_properties(state)}

    def live_properties(self, state: State) -> Properties:
        body, drifted = self.body(state, state.properties), {}
        for key, schema in self.properties.items():
            field, value = self.field(key), state.properties.get(key)
            # An empty default, such as a port's `device_id`, leaves the field to others.
            declared = value is not None and (value or value != schema.default)
            comparable = schema.updatable and field in body and field in state.observed
            if declared and comparable and not self.agrees(key, state.observed[field], body[field]):
                drifted[key] = self._fields.as_property(schema, state.observed[field])
        return drifted

    # Steps.

    async def prepare(self, context: Context) -> None:
        await self.finder.prepare(self, context)

    async def create(self, context: Context) -> str:
        body = await self._known_to(context.cloud, self.body(context, context.properties))
        return await self.finder.create(self, context, body)

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await listings.in_collection(self, cloud)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await listings.in_collection(self, cloud, clues)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        """By a unique key or, under a parent, by the properties that are required."""
        keys = self.finder.unique_key
        if keys is None and not self.parents:
            return None
        if keys is None:
            keys = [key for key, each in self.properties.items() if each.required and key not in self.parents]
        if "name" in keys and not context.properties["name"]:
            return None
        return await matching_ids(self, context, fields_of(self, context, keys))

    async def find(self, context: ReadContext) -> Sequence[str]:
        return await self.finder.find(self, context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        item = context.data.get("created")
        # The answer to the create is good only until the first change.
        context.save(created=None)
        if item is None or str(item[self.id_field]) != context.id:
            item = await self.fetch(context)
        item = await self.when_ready(context, item)
        if erasure := self.finder.erasure(self, context, item):
            item = await self._change(context, erasure)
        return await self._settled(context, item, None)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        item = await self.fetch_or_none(context)
        if item is None:
            return None
        related = await self.related(context, item, wanted)
        return self.finder.cleaned({**item, RELATED: related} if related else item, context.token)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if changes := await self._known_to(context.cloud, await self.changes(context, update)):
            item = await self._change(context, changes)
        else:
            item = await self.when_ready(context, await self.fetch(context))
        return await self._settled(context, item, update)

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            async with self.refusals(context, deleting=True):
                await self.api(context.cloud).delete(self.url(context.id, context), version=self.version)
            if self.deletes_slowly:
                await self.when_gone(context)

    async def _known_to(self, cloud: Cloud, fields: Mapping[str, Json]) -> dict[str, Json]:
        """Leave out each field that the cloud would refuse, and that asks only for what it does anyway."""
        known = dict(fields)
        for key, schema in self.properties.items():
            idle = (field := self.field(key)) in known and schema.asks_nothing(known[field])
            if idle and isinstance(schema.requires, Feature) and not await schema.requires.is_offered(cloud):
                del known[field]
        return known

    async def _change(self, context: Context, changes: Mapping[str, Json]) -> Json:
        body = {**await self.fetch(context), **changes} if self.updates_whole else changes
        return await self.when_ready(context, await self.put(context, body))

    async def _settled(self, context: Context, item: Json, update: Update | None) -> dict[str, Json]:
        async with self.refusals(context):
            item = await self.settle(context, item, update)
            await self.finder.leave_mark(self, context, item)
            return self.finder.cleaned(item, context.token)

    @cached_property
    def _fields(self) -> Fields:
        return Fields(self.renamed)


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value] if value else []


def earlier_properties(context: Context, update: Update) -> list[Properties]:
    """Each set of properties that the cloud may hold. Drift names only the keys that drifted."""
    return [
        {**context.properties, **{key: properties[key] for key in update.keys if key in properties}}
        for properties in ({key: update.before.get(key) for key in update.keys}, *update.attempts)
    ]
