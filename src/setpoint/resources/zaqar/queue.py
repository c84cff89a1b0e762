"""OS::Zaqar::Queue.

A queue has no id but its name, and Zaqar makes one at its first use. So the token stays in its metadata, and
a queue of the same name without that token is somebody else's.
"""

from collections.abc import Mapping, Sequence

from setpoint.model.capabilities import Capturable, Cascading, Discoverable, Forecast, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, Conflict
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.marks import Listed
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import REFERENCE, ResourceType
from setpoint.model.schema import Attribute, Length, Property
from setpoint.model.steps import Blocked, Busy, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known, same
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import TOKEN_KEY

SERVICE = "message"
_AS_PATCH = {"Content-Type": "application/openstack-messaging-v2.0-json-patch"}
_USUAL = {"_max_messages_post_size": 262144, "_default_message_ttl": 3600}
"""What Zaqar shows by default for a queue that does not set them. Its other settings are then empty."""


class Queue(ResourceType, Capturable, Cascading, Discoverable, Forecast, Naming):
    """A queue of messages."""

    name = "OS::Zaqar::Queue"
    service, provides, name_limit = SERVICE, "zaqar.queue", 64
    properties = {
        "name": Property(
            "string",
            "The queue's name, generated if left out; an existing one is never taken over.",
            constraints=[Length(max=name_limit)],
        ),
        "metadata": Property(
            "map", "Keys of your own, and settings such as `_default_message_ttl`.", updatable=True
        ),
    }
    attributes = {
        "queue_id": Attribute("any", "The queue's name.", status="hidden"),
        "href": Attribute("any", "The queue's URL."),
    }

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {REFERENCE: properties["name"]} if properties["name"] else {}

    def merges(self, key: str) -> bool:
        return True

    def delete_first(self, old: State, properties: Properties) -> bool:
        return bool(name := properties["name"]) and (name == old.physical_id or not is_known(name))

    def loses_data(self, state: State) -> str | None:
        return "the queue's messages" if state.physical_id else None

    def carries_token(self, state: State) -> bool:
        """The token is sent, but a request that lands twice makes no duplicate to look for."""
        return False

    def attribute(self, state: State, name: str) -> Value:
        if name == "show":
            return {"metadata": state.observed.get("metadata")}
        return state.physical_id if name == "queue_id" else state.observed.get(name)

    def live_properties(self, state: State) -> Properties:
        declared = state.properties["metadata"] or {}
        live = {key: state.observed["metadata"].get(str(key)) for key in declared}
        # Zaqar shows its default in place of a setting that is empty.
        is_same = all(same(live[key], each) or _is_unset(key, each) for key, each in declared.items())
        return {} if is_same else {"metadata": live}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """Zaqar keeps the subscriptions, and they serve the next queue of that name."""
        if await _fetch(context) is None:
            return ()
        path = f"{_path(context)}/subscriptions"
        listed = await context.cloud.service(SERVICE).listing(path, "subscriptions")
        return [Cascaded("subscription", each["id"], own=False, stays=True) for each in listed]

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return [
            Listed(each["name"], each["name"], each["metadata"].get(TOKEN_KEY)) for each in await _all(cloud)
        ]

    async def describe(self, project: Project) -> Sequence[Found]:
        def found(name: str, metadata: Mapping[str, Json]) -> Found:
            own = {
                key: each
                for key, each in metadata.items()
                if key != TOKEN_KEY and not _is_unset(key, each) and (key, each) not in _USUAL.items()
            }
            properties = set_only(name=name, metadata=public_part(own))
            return Found(name, name, properties, token=metadata.get(TOKEN_KEY), caveats=list(withheld(own)))

        return [found(each["name"], each["metadata"]) for each in await _all(project.cloud)]

    async def find(self, context: ReadContext) -> Sequence[str]:
        return [_name(context)] if context.data.get("marked") and await _fetch(context) is not None else []

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        if (metadata := await _fetch(context)) is None:
            return None
        metadata.pop(TOKEN_KEY, None)
        href = context.cloud.service(SERVICE).root + _path(context)
        return {"name": _name(context), "href": href, "metadata": metadata}

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """Heat leaves it to the queue's first use to make it, so one that is not listed has not been lost."""
        return ImportedState(data={"on_demand": True})

    async def prepare(self, context: Context) -> None:
        context.save(marked=True)

    async def create(self, context: Context) -> str:
        """Zaqar leaves a queue that exists as it is."""
        metadata = {**(context.properties["metadata"] or {}), TOKEN_KEY: context.token}
        await context.cloud.service(SERVICE).put(_path(context), metadata)
        if await _fetch(context) is None:
            raise Blocked(f"A queue named '{_name(context)}' already exists")
        return _name(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if (observed := await self.read(context, frozenset())) is None:
            raise Failed(f"The queue {context.id} has been deleted")
        return observed

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if context.data.get("on_demand"):
            await context.cloud.service(SERVICE).put(_path(context), {})
        live = (await self.finish(context))["metadata"]
        wanted = {str(key): each for key, each in (context.properties["metadata"] or {}).items()}
        dropped = {str(key) for each in update.earlier("metadata") for key in each or ()} - wanted.keys()
        patch = [{"op": "remove", "path": _pointer(key)} for key in sorted(dropped & live.keys())]
        patch += [{"op": "add", "path": _pointer(key), "value": each} for key, each in wanted.items()]
        try:
            if patch:
                await context.cloud.service(SERVICE).exchange(
                    "PATCH", _path(context), headers=_AS_PATCH, body=patch
                )
        except Conflict as error:  # A key has gone since it was read.
            raise Busy(str(error)) from None
        return await self.finish(context)

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None and await _fetch(context) is not None:
            await context.cloud.service(SERVICE).delete(_path(context))


def _name(state: State) -> str:
    return str(state.physical_id or state.properties.get("name") or state.physical_name)


def _path(state: State) -> str:
    return f"/queues/{segment(_name(state))}"


def _pointer(key: str) -> str:
    return "/metadata/" + key.replace("~", "~0").replace("/", "~1")


def _is_unset(key: Json, value: Json) -> bool:
    return str(key).startswith("_") and not value


async def _all(cloud: Cloud) -> list[Json]:
    return await cloud.service(SERVICE).listing("/queues", "queues", {"detailed": "true"})


async def _fetch(context: ReadContext) -> dict[str, Json] | None:
    """The metadata of its own queue. Zaqar answers for any name, so without a token only a listing tells."""
    metadata: dict[str, Json] | None = await context.cloud.service(SERVICE).get_or_none(_path(context))
    if metadata is None or context.data.get("marked"):
        return metadata if metadata and metadata.get(TOKEN_KEY) == context.token else None
    if context.data.get("on_demand"):
        return metadata
    return metadata if any(each["name"] == _name(context) for each in await _all(context.cloud)) else None
