"""A project's limits in one service. They always exist, so deleting puts back what creating changed."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.cloud import CloudError
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.links import HOLDS, Hold, from_record
from setpoint.model.removals import Link
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Property, Range
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds
from setpoint.resources.rest_requests import segment

LIMIT = Property("integer", updatable=True, constraints=[Range(min=-1)])


def limits(*keys: str, **described: str) -> dict[str, Property]:
    """The schema of a quota type. A keyword says what its limit counts."""
    project = Property(
        "string", "The project whose limits are set.", required=True, refers_to="keystone.project"
    )
    return {
        "project": project,
        **dict.fromkeys(keys, LIMIT),
        **{
            key: LIMIT.described(f"The most {counted}, or -1 for no limit.")
            for key, counted in described.items()
        },
    }


class QuotaType(ResourceType, Linking, Naming):
    administrative = True
    path: ClassVar[str]
    """The project's id is added to it."""
    envelope: ClassVar[str]
    defaults_path: ClassVar[str] = "{url}/defaults"
    renamed: ClassVar[Mapping[str, str]] = {}
    """The field of each limit that the API spells differently."""

    def check(self, properties: Properties) -> Iterable[Objection]:
        if not self._limits(properties):
            keys = ", ".join(sorted(self.properties.keys() - {"project"}))
            yield Objection(f"At least one of these must be set: {keys}")

    def reference(self, state: State) -> Value:
        """Heat's is a generated name."""
        return state.physical_name if state.physical_id == _id(state) else state.physical_id

    def identity(self, state: State) -> str | None:
        """Several resources may each set some of a project's limits."""
        links = {*self.links(state), *(each.link for each in from_record(state.data.get(HOLDS, ())))}
        return state.physical_id and " ".join([state.physical_id, *sorted(link[-1] for link in links)])

    def links(self, state: State) -> Iterable[Link]:
        return [self._link(state, key) for key in self._limits(state.properties)]

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        wanted = self._limits(state.properties)
        live = {key: state.observed.get(self._field(key), limit) for key, limit in wanted.items()}
        return {key: limit for key, limit in live.items() if limit != wanted[key]}

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return ImportedState(_id(context))

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        return _id(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return await self._set(context, self.properties)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        answer = await context.cloud.service(self.service).get(self.url(context))
        return dict(answer[self.envelope])

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """As in Heat, a limit that leaves the template keeps its value until the deletion."""
        return await self._set(context, update.keys)

    async def delete(self, context: Context) -> None:
        """A limit that was adopted goes back to its default, since nothing is known of its past."""
        async with context.cloud.lock(self.url(context)):
            held = context.links.held()
            live = await self.read(context, frozenset()) if held else None
            if live and (
                last := {link[-1]: each.before for link, each in held.items() if holds.is_last(context, each)}
            ):
                await self._put_back(context, live, last)
            if live and (theirs := self._limits_of_others(context, held, live)):
                await self.send(context, theirs)
            holds.record(context, without=held)

    def _limits_of_others(
        self, context: Context, links: Iterable[Link], live: Mapping[str, Json]
    ) -> dict[str, Json]:
        """What the resources that stay have declared, where this one has set something else since."""
        declared = {
            self._field(link[-1]): holder.properties.get(link[-1])
            for link in links
            if (holder := context.links.holder(link, lambda each: each.stays))
        }
        return {field: limit for field, limit in declared.items() if limit not in (None, live.get(field))}

    async def _put_back(self, context: Context, live: Mapping[str, Json], before: Mapping[str, Json]) -> None:
        """A reset takes all of the project's limits, so it is sent only if all are to be the defaults."""
        api, url = context.cloud.service(self.service), self.url(context)
        defaults = (await api.get(self.defaults_path.format(url=url)))[self.envelope]
        fields = {self._field(key): limit for key, limit in before.items()}
        fields = {field: defaults.get(field) if limit is None else limit for field, limit in fields.items()}
        target = {**live, **fields}
        plain = all(target.get(field) in (None, limit) for field, limit in defaults.items() if field != "id")
        if plain and not any(each.stays for each in context.links.holders(self._link(context, "")[:-1])):
            await api.delete(url)
            return
        try:
            await self.send(context, fields)
        except CloudError as error:
            if error.status != 400:
                raise
            await self.send(context, {**fields, "force": True})  # More may be in use by now than it allowed.

    def url(self, state: State) -> str:
        return f"{self.path}/{segment(state.properties['project'])}"

    async def send(self, context: Context, fields: dict[str, Json]) -> Mapping[str, Json]:
        """Set these limits, and return them all."""
        answer = await context.cloud.service(self.service).put(self.url(context), {self.envelope: fields})
        return dict(answer[self.envelope])

    async def _set(self, context: Context, keys: Iterable[str]) -> Mapping[str, Json]:
        wanted = self._limits(context.properties)
        fields = {self._field(key): wanted[key] for key in keys if key in wanted}
        if not fields:
            return context.observed
        async with context.cloud.lock(self.url(context)):
            held, live = context.links.held(), await self.read(context, frozenset()) or {}
            new = {key: link for key in wanted if (link := self._link(context, key)) not in held}
            holds.record(
                context,
                (
                    holds.hold_for(context, link, None) or Hold(link, before=live.get(self._field(key)))
                    for key, link in new.items()
                ),
            )
            return await self.send(context, fields)

    def _link(self, state: State, key: str) -> Link:
        return "quota", f"{self.service} {state.properties.get('project')}", key

    def _limits(self, properties: Properties) -> dict[str, Json]:
        return {key: limit for key, limit in properties.items() if key != "project" and limit is not None}

    def _field(self, key: str) -> str:
        return self.renamed.get(key, key)


def _id(state: State) -> str:
    """A successor for the same project gets the same, and so its limits are not reset with the old one."""
    return f"{state.properties['project']}:quota"
