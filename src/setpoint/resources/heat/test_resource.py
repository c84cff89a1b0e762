"""OS::Heat::TestResource."""

import contextlib
import math
import time
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from setpoint.model.capabilities import Forecast
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Effect, Objection, ResourceType
from setpoint.model.schema import Attribute, Custom, Property
from setpoint.model.steps import Context, Failed, ReadContext, State, Update, Watch
from setpoint.model.values import Json, Properties, Value

_SECONDS = Property("number", default=0, updatable=True)
_FLAG = Property("boolean", default=False, updatable=True)
_BY_ACTION = {
    "create": Property("number", "Seconds that creating takes.", updatable=True),
    "update": Property("number", "Seconds that a change of `value` takes.", updatable=True),
    "delete": Property("number", "Seconds that deleting takes.", updatable=True),
}
_SERVICES = {"nova": "compute", "neutron": "network", "cinder": "block-storage", "glance": "image"}


async def _now(cloud: Cloud, polled: str) -> float:
    """The object, if there is one, is read only to put load on its service."""
    if polled:
        service, _, path = polled.partition(" ")
        with contextlib.suppress(CloudError):
            await cloud.service(service).get_or_none(path)
    return time.time()


_CLOCK = Watch(_now)


class _AskedToFail(Failed):
    kind = "ValueError"


class TestResource(ResourceType, Forecast):
    """Stores a text, and waits, fails or asks for replacement on demand. It is for testing templates."""

    name = "OS::Heat::TestResource"
    local = True
    properties = {
        "value": Property("string", "The text to store.", default="test_string", updatable=True),
        "update_replace": _FLAG.described("Whether a change of `value` replaces the resource."),
        "update_replace_value": Property("string", "Any text; changing it replaces the resource."),
        "fail": _FLAG.described("Whether creating and updating fail."),
        "wait_secs": _SECONDS.described("Seconds that each action takes, or for ever if negative."),
        "action_wait_secs": Property(
            "map",
            "Times for single actions, which override `wait_secs`.",
            updatable=True,
            properties=_BY_ACTION,
        ),
        "attr_wait_secs": _SECONDS.described("Refused unless 0, since attributes take no time here."),
        "constraint_prop_secs": Property(
            "number",
            "Refused unless 0, since constraints take no time here.",
            default=0,
            updatable=True,
            constraints=[Custom("test_constr")],
        ),
        "client_name": Property(
            "string",
            "A service to poll while waiting: `nova`, `neutron`, `cinder` or `glance`.",
            default="",
            updatable=True,
        ),
        "entity_name": Property(
            "string", "The collection of that service to poll, such as `servers`.", default="", updatable=True
        ),
    }
    attributes = {"output": Attribute("any", "The stored `value`.")}

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        for key in filter(properties.get, ("attr_wait_secs", "constraint_prop_secs")):
            yield Objection(f"{key} is not supported: attributes and constraints take no time here", (key,))
        if isinstance(client := properties["client_name"], str) and client not in ("", *_SERVICES):
            yield Objection(f"client_name must be one of {', '.join(_SERVICES)}", ("client_name",))

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key == "value" and after["update_replace"]:
            return Effect.REPLACE
        return super().effect(key, before, after)

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"output": properties["value"]}

    def attribute(self, state: State, name: str) -> Value:
        return state.data.get("value") if name == "output" else None

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return ImportedState(data={"value": context.properties["value"]})

    async def create(self, context: Context) -> str:
        return context.physical_name

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await _wait(context, "create")
        return _store_or_fail(context)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if "value" in update.keys:
            await _wait(context, "update")
        return _store_or_fail(context)

    async def delete(self, context: Context) -> None:
        await _wait(context, "delete")


async def _wait(context: Context, action: str) -> None:
    """A negative time never ends. As in a cloud, a wait that was interrupted has gone on meanwhile."""
    seconds = (context.properties.get("action_wait_secs") or {}).get(action)
    if seconds := context.properties.get("wait_secs") if seconds is None else seconds:
        task = [action, context.properties.get("value")]
        if context.data.get("task") != task:
            context.save(task=task, since=time.time())
        end = math.inf if seconds < 0 else context.data["since"] + seconds
        await context.until(_CLOCK, _polled(context.properties), lambda now: now >= end, "its wait to end")
    context.save(task=None, since=None)


def _polled(properties: Properties) -> str:
    client, entity, value = (properties.get(key) for key in ("client_name", "entity_name", "value"))
    return f"{_SERVICES[client]} /{quote(entity, '')}/{quote(value or '', '')}" if client and entity else ""


def _store_or_fail(context: Context) -> Mapping[str, Json]:
    if context.properties["fail"]:
        # Tests that are written for Heat compare these very words.
        raise _AskedToFail(f"Test Resource failed {context.resource_name}")
    context.save(value=context.properties["value"])
    return {}
