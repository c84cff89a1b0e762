"""OS::Heat::Stack."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.capabilities import CustomSyntax, Forecast, Suspendable
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.inclusions import StackRunner
from setpoint.model.problems import SetpointError
from setpoint.model.resource_type import REMOTE_TEMPLATE, Effect, Objection, ResourceType
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known, select
from setpoint.resources.heat.stack import remote, schema
from setpoint.resources.heat.stack.here import StackHere
from setpoint.template.remote_templates import as_request

_SECONDS_TO_BEGIN = 10


class Stack(ResourceType, CustomSyntax, Forecast, Suspendable):
    """A stack of its own, in this region or another, or in another cloud.

    Elsewhere it goes to the orchestration service there. If there is none, the command line runs it itself.
    """

    name = "OS::Heat::Stack"
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    remote_template_key = "template"

    def variant(self, properties: Callable[[], Properties], region: str) -> ResourceType:
        place = properties().get("context") or {}
        here = isinstance(place, dict) and not place.get("credential_secret_id")
        return StackHere() if here and (place.get("region_name") or region) == region else self

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key == "context":
            regions = (select(each[key], ["region_name"]) for each in (before, after))
            return Effect.UPDATE if len(set(regions)) == 1 else Effect.REPLACE
        return Effect.UPDATE if key == "timeout" else Effect.REBUILD

    def loses_data(self, state: State) -> str | None:
        return "whatever is deleted or replaced in the remote stack, which a plan cannot see into"

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        if not is_known(place := properties["context"]):
            return None
        where = "remote cloud" if place["credential_secret_id"] else f'region "{place["region_name"]}"'
        try:
            async with remote.reached(cloud, properties, callback_config) as there:
                if there.offers(remote.SERVICE):
                    return await _validate(there, properties[REMOTE_TEMPLATE], where)
                if not callback_config.serving and any(map(there.offers, ("compute", "network"))):
                    return None
                region = there.login.region
        except SetpointError as error:
            return Objection(f"The {where} cannot be reached: {error}", ("context",))
        return Objection(
            f"The {where} has no orchestration service", ("context",), ("no orchestration", where, region)
        )

    def attribute(self, state: State, name: str) -> Value:
        if name == "outputs":
            return {
                each["output_key"]: each.get("output_value") for each in state.observed.get("outputs", ())
            }
        return super().attribute(state, name)

    def carries_token(self, state: State) -> bool:
        return False

    async def prepare(self, context: Context) -> None:
        async with _there(context) as there:
            context.save(
                run_here=not there.offers(remote.SERVICE) and not context.callback_config.serving,
                project_id=there.login.project_id,
            )

    async def create(self, context: Context) -> str:
        if context.data["run_here"]:
            return context.physical_name  # Until `finish` has the stack's id.
        async with _there(context) as there:
            body = _request(context) | {"stack_name": context.physical_name}
            return str((await there.service(remote.SERVICE).post("/stacks", body))["stack"]["id"])

    async def find(self, context: ReadContext) -> Sequence[str]:
        """Find the remote stack by its generated name, which is unique to this instance."""
        if context.data.get("run_here"):
            return ()
        async with _there(context) as there:
            found = await remote.named(there, name=context.physical_name)
        return [each["id"] for each in found if each["stack_name"] == context.physical_name]

    async def finish(self, context: Context) -> Mapping[str, Json]:
        async with _there(context) as there:
            if context.data.get("run_here"):
                return await _run(context, there)
            stack = await remote.fetch(there, remote.path(context))
            if stack and stack["stack_status"].endswith("FAILED") and context.data.get("awaited_before"):
                return await _send_update(context, there)
            context.save(awaited_before=True)
            return dict(await remote.completed(context, there))

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        if context.data.get("run_here"):
            return context.observed
        async with _there(context) as there:
            found = await remote.named(there, id=context.id)
            at = next(
                (f"/stacks/{each['stack_name']}/{context.id}" for each in found if each["id"] == context.id),
                None,
            )
            return await remote.fetch(there, at, outputs=True) if at else None

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        async with _there(context) as there:
            context.save(project_id=there.login.project_id)
            return await (_run if context.data.get("run_here") else _send_update)(context, there)

    async def suspend(self, context: Context) -> None:
        await _act(context, "suspend")

    async def resume(self, context: Context) -> None:
        await _act(context, "resume")

    async def delete(self, context: Context) -> None:
        if context.physical_id is None:
            return
        async with _there(context) as there:
            if context.data.get("run_here"):
                await _run_stack(context, there, None)
                return
            stack = await remote.fetch(there, remote.path(context))
            if stack and stack["stack_status"] != "DELETE_IN_PROGRESS":
                await there.service(remote.SERVICE).delete(remote.path(context))
            if left := await remote.settled(
                context, there, lambda each: each["stack_status"].startswith("DELETE")
            ):
                raise remote.failure(context, left)


async def _validate(there: Cloud, bundle: Value, where: str) -> Objection | None:
    if not isinstance(bundle, dict):
        return None
    try:
        await there.service(remote.SERVICE).post("/validate", as_request(Bundle(**bundle)), changes=False)
    except CloudError as error:
        if error.status != 400:
            raise
        message = f"The {where} refuses the template: {error.message}"
        return Objection(message, ("template",), ("refused elsewhere", where, error.message))
    return None


@asynccontextmanager
async def _there(context: ReadContext) -> AsyncIterator[Cloud]:
    """The remote stack's cloud. In another project, the stack would seem to be gone."""
    async with remote.reached(context.cloud, context.properties, context.callback_config) as there:
        made_in, reached = context.data.get("project_id"), there.login.project_id
        if made_in not in (None, reached) and context.physical_id:
            raise Failed(
                f"The remote stack is in project {made_in}, but its credentials now lead to {reached}."
            )
        yield there


def _bundle(context: Context) -> Bundle:
    return replace(
        Bundle(**context.properties[REMOTE_TEMPLATE]), parameters=context.properties["parameters"] or {}
    )


def _request(context: Context) -> dict[str, Json]:
    minutes = context.properties["timeout"]
    return (
        as_request(_bundle(context))
        | {"disable_rollback": True}
        | ({"timeout_mins": minutes} if minutes else {})
    )


async def _run_stack(context: Context, there: Cloud, bundle: Bundle | None) -> Json:
    assert isinstance(context, StackRunner)
    return await context.run_stack(there, context.physical_name, bundle, context.properties["timeout"])


async def _run(context: Context, there: Cloud) -> Mapping[str, Json]:
    stack = await _run_stack(context, there, _bundle(context))
    context.change_id(stack["id"])
    return dict(stack)


async def _send_update(context: Context, there: Cloud) -> Mapping[str, Json]:
    """Update the remote stack, which is safe to repeat. Heat answers before the stack shows the update."""
    before = await remote.fetch(there, remote.path(context)) or {}
    await there.service(remote.SERVICE).put(remote.path(context), _request(context))
    patience = time.monotonic() + _SECONDS_TO_BEGIN

    def begun(stack: Json) -> bool:
        changed = any(stack.get(key) != before.get(key) for key in ("stack_status", "updated_time"))
        return changed or time.monotonic() > patience

    return dict(await remote.completed(context, there, begun))


async def _act(context: Context, action: str) -> None:
    if context.data.get("run_here"):
        raise Failed(f"Its region has no orchestration service to {action} it.")
    async with _there(context) as there:
        await remote.act(context, there, action)
