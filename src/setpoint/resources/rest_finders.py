"""The ways in which an object is found again after the answer to its create was lost."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from setpoint.model.cloud import CloudError, Conflict, NoAnswer
from setpoint.model.marks import mark_in
from setpoint.model.steps import Blocked, Busy, Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_tokens import (
    own_tags,
    token_among,
    with_token,
    without_token,
    without_token_tags,
)

if TYPE_CHECKING:
    from setpoint.resources.rest import RestType


class Finder:
    carries_token = False
    tag_filter = "tags"
    """The listing's filter for one tag."""
    unique_key: Sequence[str] | None = None

    async def prepare(self, kind: "RestType", context: Context) -> None:
        """Record what `find` will need."""

    async def create(self, kind: "RestType", context: Context, body: dict[str, Json]) -> str:
        return await kind.post(context, body)

    async def find(self, kind: "RestType", context: ReadContext) -> Sequence[str]:
        raise NotImplementedError

    def erasure(self, kind: "RestType", context: Context, item: Json) -> dict[str, Json]:
        """The change that takes the token out of the object, now that its id is stored."""
        return {}

    async def leave_mark(self, kind: "RestType", context: Context, item: Json) -> None:
        """Make the finished object show its stack, for when the state is lost."""

    def cleaned(self, item: Mapping[str, Json], token: str) -> dict[str, Json]:
        return dict(item)

    def excludes(self, old: State, properties: Properties) -> bool:
        """Whether an object with these properties cannot exist beside `old`."""
        return False


class InDescription(Finder):
    """The token is the description, or follows the one that the template gives."""

    carries_token = True

    def __init__(self, *, by_project: bool = False) -> None:
        """`by_project` narrows the listing with `project_id`."""
        self._by_project = by_project

    async def prepare(self, kind: "RestType", context: Context) -> None:
        # `find` may run after the description has changed.
        if description := kind.body(context, context.properties).get("description"):
            context.save(sent_description=with_token(description, context.token))

    async def create(self, kind: "RestType", context: Context, body: dict[str, Json]) -> str:
        return await kind.post(context, {**body, "description": self._sent(context)})

    async def find(self, kind: "RestType", context: ReadContext) -> Sequence[str]:
        sought = {"description": self._sent(context)}
        if self._by_project:
            body = kind.body(context, context.properties)
            owner = body.get("project_id") or body.get("tenant_id")
            sought["project_id"] = owner or context.cloud.login.project_id
        items = await kind.candidates(context, sought)
        return _ids(kind, [item for item in items if item.get("description") == sought["description"]])

    def erasure(self, kind: "RestType", context: Context, item: Json) -> dict[str, Json]:
        description = kind.body(context, context.properties).get("description")
        unwanted = (description or not kind.keeps_token) and context.token in (item.get("description") or "")
        return {"description": description or ""} if unwanted else {}

    async def leave_mark(self, kind: "RestType", context: Context, item: Json) -> None:
        """In Neutron, where each tag takes a request.

        The token becomes one if the template has taken both the name and the description. The stack's mark
        goes on the first object of its kind that an operation makes, which is enough to notice a lost state.
        """
        if kind.service != "network" or "tags" not in item:
            return
        shown = token_among([*item["tags"], item.get("description") or ""])
        tags = [] if shown or item.get("name") == context.physical_name else [context.token]
        if (mark := mark_in(context.token)) and not context.made and context.is_first_of_kind():
            tags.append(mark)
        for tag in tags:
            try:
                await kind.api(context.cloud).put(f"{kind.url(context.id, context)}/tags/{tag}")
            except CloudError as error:
                if error.status not in (400, 403, 404):  # A cloud that allows no more tags can do without.
                    raise

    def cleaned(self, item: Mapping[str, Json], token: str) -> dict[str, Json]:
        return without_token(item, token)

    def _sent(self, context: ReadContext) -> str:
        return str(context.data.get("sent_description") or context.token)


class InDescriptionForGood(InDescription):
    """For an object that cannot be changed once it is made, so the token stays."""

    def erasure(self, kind: "RestType", context: Context, item: Json) -> dict[str, Json]:
        return {}


class InTags(Finder):
    """The token is one more of the tags that the create sends."""

    carries_token = True

    def __init__(self, tag_filter: str = "tags") -> None:
        self.tag_filter = tag_filter

    async def create(self, kind: "RestType", context: Context, body: dict[str, Json]) -> str:
        return await kind.post(
            context, {**body, "tags": [*(body.get("tags") or []), *own_tags(context.token)]}
        )

    async def find(self, kind: "RestType", context: ReadContext) -> Sequence[str]:
        items = await kind.candidates(context, {self.tag_filter: context.token})
        return _ids(kind, [item for item in items if context.token in (item.get("tags") or [])])

    def cleaned(self, item: Mapping[str, Json], token: str) -> dict[str, Json]:
        return without_token_tags(item)


class _ByProperties(Finder):
    def __init__(self, *keys: str) -> None:
        self._keys = keys


class ByUniqueKey(_ByProperties):
    """The cloud allows one object with these properties, under its parents.

    It is ours only if there was none just before a request of ours that has not been refused.
    """

    def __init__(self, *keys: str) -> None:
        super().__init__(*keys)
        self.unique_key = keys

    async def prepare(self, kind: "RestType", context: Context) -> None:
        fields = fields_of(kind, context, self._keys)
        if await matching_ids(kind, context, fields) and context.data.get("sent_key") != fields:
            said = " and ".join(f"{key} '{value}'" for key, value in fields.items() if value is not None)
            raise Blocked(
                f"The {kind.noun} with {said} already exists" if said else f"The {kind.noun} exists"
            )

    async def create(self, kind: "RestType", context: Context, body: dict[str, Json]) -> str:
        fields = fields_of(kind, context, self._keys)
        is_repeat = context.data.get("sent_key") == fields
        if is_repeat and (landed := await self.find(kind, context)):
            return landed[0]
        context.save(sent_key=fields)
        try:
            return await kind.post(context, body)
        except NoAnswer:
            raise
        except (CloudError, Failed) as error:
            if not is_repeat:
                context.save(sent_key=None)
            elif isinstance(error, Conflict):  # The first request may have landed just now.
                raise Busy(str(error)) from None
            raise

    async def find(self, kind: "RestType", context: ReadContext) -> Sequence[str]:
        sent = context.data.get("sent_key")
        return [] if sent is None else await _unclaimed(context, await matching_ids(kind, context, sent))

    def excludes(self, old: State, properties: Properties) -> bool:
        return shares_key(old, properties, *self._keys)


class AmongNewcomers(_ByProperties):
    """For an object with no room for a token and no unique key: the one new object with these properties.

    Where the service shows who made it, that has to be a user who sent the request.
    """

    async def prepare(self, kind: "RestType", context: Context) -> None:
        fields = fields_of(kind, context, self._keys)
        if context.data.get("sent_key") != fields:
            context.save(sent_key=fields, before=await matching_ids(kind, context, fields))
        note_sender(context)

    async def find(self, kind: "RestType", context: ReadContext) -> Sequence[str]:
        if (sent := context.data.get("sent_key")) is None:
            return []
        items = await _matching(kind, context, sent)
        matches = _ids(kind, [each for each in items if is_by_a_sender(context, each)])
        new = await _unclaimed(context, [each for each in matches if each not in context.data["before"]])
        if len(new) > 1:
            raise Failed(f"Any of {', '.join(new)} may be its {kind.noun}. Adopt one, or delete the others")
        return new


def fields_of(kind: "RestType", state: State, keys: Iterable[str]) -> dict[str, Json]:
    body = kind.body(state, state.properties)
    return {field: body.get(field) for field in map(kind.field, keys)}


async def matching_ids(kind: "RestType", context: ReadContext, fields: Mapping[str, Json]) -> list[str]:
    return _ids(kind, await _matching(kind, context, fields))


def note_sender(context: Context) -> None:
    """Record who is about to send a create. A colleague may be the one who looks for its object."""
    context.save(senders=sorted({*context.data.get("senders", ()), context.cloud.login.user_id}))


def is_by_a_sender(state: State, item: Json) -> bool:
    """False if the service shows that somebody who sent no create has made the object."""
    creator, senders = item.get("creator_id") or item.get("user_id"), state.data.get("senders")
    return not (creator and senders) or creator in senders


async def _matching(kind: "RestType", context: ReadContext, fields: Mapping[str, Json]) -> list[Json]:
    items = await kind.candidates(context, {key: each for key, each in fields.items() if each is not None})
    wanted = {key: canonical(value) for key, value in fields.items()}
    return [item for item in items if {key: canonical(item.get(key)) for key in fields} == wanted]


def shares_key(old: State, properties: Properties, *keys: str) -> bool:
    """Whether these properties may be the same in `old` and its successor."""
    if "name" in keys and not properties["name"]:
        return False  # It will get a new generated one.
    before = {**old.properties, "name": old.properties.get("name") or old.physical_name}
    return all(not is_known(properties[key]) or properties[key] == before[key] for key in keys)


async def _unclaimed(context: ReadContext, ids: Sequence[str]) -> list[str]:
    holders = {each: await context.lookup(each) for each in ids}
    return [each for each, holder in holders.items() if holder is None or holder.kind != context.kind]


def _ids(kind: "RestType", items: list[Json]) -> list[str]:
    """The ids of the items that are not deleted, oldest first."""
    alive = [item for item in items if item.get(kind.status_field) not in kind.gone]
    return [str(item[kind.id_field]) for item in sorted(alive, key=lambda item: item.get("created_at") or "")]
