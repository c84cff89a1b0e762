"""The lifecycle of an object that lives in one REST collection.

A plain type declares its schema and where its objects are. One with more to it overrides the hooks.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import ClassVar
from urllib.parse import quote

from setpoint.model.cloud import Cloud, CloudError, Service
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Context, Failed, State, Update, Watch
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.rest_fields import Fields, merged, satisfies
from setpoint.resources.rest_tokens import with_token, without_token

RELATED = "related objects"
"""The key of `observed` that holds what other requests told about the object. `show` leaves it out."""


class RestType(ResourceType):
    path: ClassVar[str]
    """Of the collection: `/security-groups`."""
    envelope: ClassVar[str]
    """The key that wraps one object in requests and answers: `security_group`."""
    quota: ClassVar[str | None] = None
    renamed: ClassVar[Mapping[str, str]] = {}
    """The field of each property whose name `Fields` cannot guess."""
    not_fields: ClassVar[frozenset[str]] = frozenset()
    """Properties that the hooks deal with."""
    blanks: ClassVar[Mapping[str, Json]] = {}
    """What to send for a field that is no longer set. Any other keeps its value."""
    shared_lists: ClassVar[frozenset[str]] = frozenset()
    """Fields to which others may add entries, which an update leaves alone."""
    keeps_token: ClassVar[bool] = True
    """The token stays as the description of an object that was given none, which saves a request."""
    pending: ClassVar[frozenset[str]] = frozenset()
    failed: ClassVar[frozenset[str]] = frozenset({"ERROR"})
    """Values of its `status`."""

    # Hooks.

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """The fields that these properties ask for."""
        schema = {key: item for key, item in self.properties.items() if key not in self.not_fields}
        body = self._fields.of(schema, properties)
        return {"name": state.physical_name, **body} if "name" in schema else body

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        """The fields that an update has to send."""
        wanted = self.body(context, context.properties)
        earlier = [self.body(context, properties) for properties in earlier_properties(context, update)]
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

    async def related(self, context: Context, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        """What `read` needs of other objects: for the `wanted` attributes, or else to see drift."""
        return {}

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """What a failed request means: the error itself, or `Blocked` or `Busy` if it may pass."""
        return error

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        """Whether this property's field is as it was asked to be."""
        return satisfies(live, wanted)

    # Judging.

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return {self.quota: 1} if self.quota else {}

    def attribute(self, state: State, name: str) -> Value:
        if name == "show":
            return {key: value for key, value in state.observed.items() if key != RELATED}
        return state.observed.get(RELATED, {}).get(name, state.observed.get(name))

    def broken(self, state: State) -> str | None:
        status = state.observed.get("status")
        return f"its status is {status}" if status == "ERROR" else None

    def live_properties(self, state: State) -> Properties:
        body, drifted = self.body(state, state.properties), {}
        for key, schema in self.properties.items():
            field, value = self._fields.name(key, schema), state.properties.get(key)
            # An empty default, such as a port's `device_id`, leaves the field to others.
            declared = value is not None and (value or value != schema.default)
            comparable = schema.updatable and field in body and field in state.observed
            if declared and comparable and not self.agrees(key, state.observed[field], body[field]):
                drifted[key] = self._fields.as_property(schema, state.observed[field])
        return drifted

    # Steps.

    async def prepare(self, context: Context) -> None:
        # `find` may run after the description has changed.
        if description := self.body(context, context.properties).get("description"):
            context.save(sent_description=with_token(description, context.token))

    async def create(self, context: Context) -> str:
        body = {**self.body(context, context.properties), "description": _sent_description(context)}
        return await self.post(context, body)

    async def find(self, context: Context) -> Sequence[str]:
        body, description = self.body(context, context.properties), _sent_description(context)
        project = body.get("project_id") or body.get("tenant_id") or context.cloud.login.project_id
        items = await self.listing(context.cloud, description=description, project_id=project)
        items.sort(key=lambda item: item.get("created_at", ""))
        return [item["id"] for item in items if item.get("description") == description]

    async def finish(self, context: Context) -> Mapping[str, Json]:
        item = context.data.get("created")
        # The answer to the create is good only until the first change.
        context.save(created=None)
        if item is None or item["id"] != context.id:
            item = await self.fetch(context)
        item = await self._when_ready(context, item)
        description = self.body(context, context.properties).get("description")
        if (description or not self.keeps_token) and context.token in (item.get("description") or ""):
            item = await self.put(context, {"description": description or ""})
        async with self.refusals(context):
            return without_token(await self.settle(context, item, None), context.token)

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        item = await self._one(context.cloud, context.id)
        if item is None:
            return None
        related = await self.related(context, item, wanted)
        return without_token({**item, RELATED: related} if related else item, context.token)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        changes = await self.changes(context, update)
        item = await (self.put(context, changes) if changes else self.fetch(context))
        item = await self._when_ready(context, item)
        async with self.refusals(context):
            return without_token(await self.settle(context, item, update), context.token)

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            async with self.refusals(context, deleting=True):
                await self.api(context.cloud).delete(self.url(context.id))

    # Requests.

    def api(self, cloud: Cloud) -> Service:
        return cloud.service(self.service)

    def url(self, object_id: str) -> str:
        return f"{self.path}/{quote(object_id, safe='')}"

    async def listing(self, cloud: Cloud, **query: str | list[str]) -> list[Json]:
        return await self.api(cloud).listing(self.path, self.path.rpartition("/")[2].replace("-", "_"), query)

    async def fetch(self, context: Context) -> Json:
        return (await self.api(context.cloud).get(self.url(context.id)))[self.envelope]

    async def post(self, context: Context, body: Json) -> str:
        async with self.refusals(context):
            item = (await self.api(context.cloud).post(self.path, {self.envelope: body}))[self.envelope]
        context.save(created=item)
        return str(item["id"])

    async def put(self, context: Context, body: Json) -> Json:
        async with self.refusals(context):
            answer = await self.api(context.cloud).put(self.url(context.id), {self.envelope: body})
        return answer[self.envelope]

    @asynccontextmanager
    async def refusals(self, context: Context, deleting: bool = False) -> AsyncIterator[None]:
        try:
            yield
        except CloudError as error:
            raise await self.meaning(context, error, deleting) from None

    @cached_property
    def _fields(self) -> Fields:
        return Fields(self.renamed)

    async def _one(self, cloud: Cloud, object_id: str) -> Json:
        answer = await self.api(cloud).get_or_none(self.url(object_id))
        return answer and answer[self.envelope]

    async def _when_ready(self, context: Context, item: Json) -> Json:
        def ready(item: Json) -> bool:
            if item is None:
                raise Failed(f"The {self.envelope} {context.id} has been deleted")
            if item.get("status") in self.failed:
                raise Failed(f"The {self.envelope} {context.id} went to {item['status']}")
            return item.get("status") not in self.pending

        if ready(item):
            return item
        return await context.until(Watch(self._one), context.id, ready, f"the {self.envelope} to be built")


def earlier_properties(context: Context, update: Update) -> list[Properties]:
    """Each set of properties that the cloud may hold. Drift names only the keys that drifted."""
    return [
        {**context.properties, **{key: properties[key] for key in update.keys if key in properties}}
        for properties in ({key: update.before.get(key) for key in update.keys}, *update.attempts)
    ]


def _sent_description(context: Context) -> str:
    return str(context.data.get("sent_description") or context.token)
