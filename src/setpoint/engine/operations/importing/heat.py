"""A running stack, read through the parts of Heat's API that no operator can switch off."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import quote, unquote

from setpoint.model.cloud import Cloud, CloudError, Service
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import Json
from setpoint.model.version import VERSION

SERVICE = "orchestration"
_ALL_DEPTHS = 100
"""Heat lowers it to its own limit."""
_ANSWER_SECONDS = 3
_UNFIT = {
    "SUSPEND_COMPLETE": "Resume it in Heat first.",
    "INIT_COMPLETE": "Update the stack in Heat until it is complete.",
    "DELETE_COMPLETE": "Update the stack in Heat until it is complete.",
}


def _segment(text: str) -> str:
    return quote(text, safe="")


@dataclass(eq=False)
class Stack:
    api: Service
    name: str
    id: str
    resources: dict[str, "Resource"] = field(default_factory=dict)
    listed: Json = None
    """For a root stack, its entry in Heat's listing."""

    @property
    def path(self) -> str:
        return f"/stacks/{_segment(self.name)}/{_segment(self.id)}"

    async def part(self, name: str) -> Json:
        """Its `template`, `environment`, `files` or the like."""
        return await self.api.get(f"{self.path}/{name}")

    async def export(self) -> Json:
        """All of the stack, hidden parameters too. None where abandon, and with it this, is switched off."""
        try:
            return await self.part("export")
        except CloudError as error:
            if error.status in (400, 403):
                return None
            raise

    async def show(self) -> Json:
        return (await self.api.get(self.path))["stack"]

    def walk(self, path: str = "") -> Iterator[tuple[str, "Resource"]]:
        for name, resource in self.resources.items():
            yield path + name, resource
            if resource.nested:
                yield from resource.nested.walk(f"{path}{name}/")

    @property
    def outline(self) -> dict[str, list[Json]]:
        """By path, what changes whenever Heat works on the stack, as it does when a group scales."""
        found = {
            path: [each.physical_id, each.row.get("updated_time"), each.row["resource_status"]]
            for path, each in self.walk()
        }
        return found | {"": [self.id, self.listed.get("updated_time")]}

    async def read_resources(self) -> None:
        """Read the stack's resources and those of its nested stacks, in one request."""
        rows = await self.api.listing(f"{self.path}/resources", "resources", {"nested_depth": _ALL_DEPTHS})
        stacks = {self.id: self}

        def linked(row: Json, relation: str) -> Stack | None:
            for link in (each for each in row["links"] if each["rel"] == relation):
                name, stack_id = map(unquote, link["href"].split("/")[-2:])
                return stacks.setdefault(stack_id, Stack(self.api, name, stack_id))
            return None

        for row in sorted(rows, key=lambda row: (row.get("creation_time") or "", row["resource_name"])):
            stack = linked(row, "stack") or self
            resource = Resource(stack, row, linked(row, "nested"))
            earlier = stack.resources.get(resource.name)
            resource.is_listed_twice = earlier is not None
            stack.resources[resource.name] = resource


@dataclass(eq=False)
class Resource:
    """Implements `HeatResource`."""

    stack: Stack
    row: Json
    nested: Stack | None
    is_listed_twice: bool = False
    """Whether Heat lists the resource twice, because a replacement was left unfinished."""

    @property
    def records(self) -> None:
        return None

    @property
    def name(self) -> str:
        return str(self.row["resource_name"])

    @property
    def physical_id(self) -> str | None:
        return self.row["physical_resource_id"] or None

    @property
    def members(self) -> Sequence[str]:
        return list(self.nested.resources) if self.nested else []

    @property
    def _path(self) -> str:
        return f"{self.stack.path}/resources/{_segment(self.name)}"

    async def attributes(self, *names: str) -> dict[str, Json]:
        if not names:
            return {}
        shown = (await self.stack.api.get(self._path, {"with_attr": list(names)}))["resource"]
        return {name: (shown.get("attributes") or {}).get(name) for name in names}

    async def software_config(self, config_id: str) -> Json:
        return await self._software("software_config", config_id)

    async def software_deployment(self, deployment_id: str) -> Json:
        return await self._software("software_deployment", deployment_id)

    async def applied(self) -> Json:
        """The properties that it was last given, from its newest event. None if Heat has purged that."""
        api, at = self.stack.api, f"{self._path}/events"
        query = {"sort_keys": "event_time", "sort_dir": "desc", "resource_status": "COMPLETE", "limit": "1"}
        for event in (await api.get_or_none(at, query) or {}).get("events", ()):
            shown = await api.get_or_none(f"{at}/{_segment(str(event['id']))}")
            return shown and shown["event"].get("resource_properties")
        return None

    async def _software(self, kind: str, object_id: str) -> Json:
        answer = await self.stack.api.get_or_none(f"/{kind}s/{_segment(object_id)}")
        return answer and answer[kind]


class Orchestrator(Enum):
    """What answers at the catalog's address for orchestration."""

    NOTHING = auto()
    HEAT = auto()
    THIS_STATE = auto()
    ANOTHER_STATE = auto()


def build_revision(state_id: str) -> str:
    """The revision in Setpoint's `/build_info`. It names the state, since Heat's answer has no other key."""
    return f"setpoint {VERSION} (state {state_id})"


async def who_answers(cloud: Cloud, state_id: str = "") -> Orchestrator:
    """Ask for an engine's revision, since the catalog may lead to Setpoint by now."""
    if not cloud.offers(SERVICE):
        return Orchestrator.NOTHING
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            revision = str((await cloud.service(SERVICE).get("/build_info"))["engine"]["revision"])
    except (CloudError, TimeoutError):
        return Orchestrator.NOTHING
    if not revision.startswith("setpoint"):
        return Orchestrator.HEAT
    return Orchestrator.THIS_STATE if revision.endswith(f"(state {state_id})") else Orchestrator.ANOTHER_STATE


async def list_visible_stacks(cloud: Cloud, **filters: str) -> list[Json]:
    """All that Heat shows this login. An administrator is shown every project's."""
    return await cloud.service(SERVICE).listing("/stacks", "stacks", {"show_hidden": "True", **filters})


async def list_stacks(cloud: Cloud, **filters: str) -> list[Json]:
    """Those of the login's own project."""
    found = await list_visible_stacks(cloud, **filters)
    return [each for each in found if each.get("project") in (None, cloud.login.project_id)]


async def look_up(cloud: Cloud, text: str, *filters: str) -> Stack | None:
    """The root stack whose `id` or `name` is this text, with its resources, whatever its status."""
    for listing in await asyncio.gather(*(list_stacks(cloud, **{each: text}) for each in filters)):
        for row in (each for each in listing if text in (each["id"], each["stack_name"])):
            stack = Stack(cloud.service(SERVICE), row["stack_name"], row["id"], listed=row)
            await stack.read_resources()
            return stack
    return None


async def find_stack(cloud: Cloud, name_or_id: str) -> Stack:
    """Read a Heat stack with its resources. Refuses one that is in progress, failed or suspended."""
    if not cloud.offers(SERVICE):
        raise InvalidInput("This cloud has no orchestration service to import from.")
    if (stack := await look_up(cloud, name_or_id, "id", "name")) is None:
        hint = did_you_mean(name_or_id, (each["stack_name"] for each in await list_stacks(cloud)))
        message = f"Heat has no top-level stack {name_or_id!r} in this project."
        raise InvalidInput(Problem(message, suggestion=hint))
    if problems := list(_status_problems(stack, stack.listed["stack_status"])):
        raise InvalidInput(*problems)
    return stack


def _status_problems(stack: Stack, status: str) -> Iterator[Problem]:
    if advice := _advice(status):
        yield Problem(f"Heat's stack {stack.name} is {status}.", suggestion=advice)
    if status.endswith("IN_PROGRESS") or status in _UNFIT:
        return
    for path, resource in stack.walk():
        state = resource.row["resource_status"]
        if advice := _advice(state):
            yield Problem(f"{path} is {state} in Heat.", suggestion=advice)
        elif resource.is_listed_twice:
            yield Problem(f"Heat has not finished replacing {path}.", suggestion=_UNFIT["INIT_COMPLETE"])


def _advice(status: str) -> str | None:
    """What to do about a status that cannot be imported, or None if it can."""
    if status.endswith("IN_PROGRESS"):
        return "Wait until Heat has finished."
    return _UNFIT["INIT_COMPLETE"] if status.endswith("FAILED") else _UNFIT.get(status)


async def has_changed(cloud: Cloud, stack: Stack) -> bool:
    """Whether Heat has worked on it since it was read."""
    return (await find_stack(cloud, stack.id)).outline != stack.outline
