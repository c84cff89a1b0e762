"""The way to another region or cloud, and a stack behind its orchestration service."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud, Conflict
from setpoint.model.steps import Busy, Context, Failed, Watch
from setpoint.model.values import Json, Properties
from setpoint.resources.rest_requests import segment

SERVICE = "orchestration"
# The other plug-ins read files or run commands, on the machine that logs in.
_PLAIN_LOGINS = ("password", "v3password", "token", "v3token", "v3applicationcredential")


@asynccontextmanager
async def reached(
    cloud: Cloud, properties: Properties, callback_config: CallbackConfig
) -> AsyncIterator[Cloud]:
    place = properties["context"] or {}
    secret_id = place.get("credential_secret_id")
    login = await _login(cloud, secret_id, callback_config) if secret_id else None
    async with cloud.for_region(
        place.get("region_name"), login, place.get("ca_cert"), bool(place.get("insecure"))
    ) as there:
        yield there


async def _login(cloud: Cloud, secret_id: str, callback_config: CallbackConfig) -> Json:
    name = segment(secret_id.rstrip("/").rpartition("/")[2])
    barbican, accept = cloud.service("key-manager"), {"Accept": "text/plain"}
    answer = await barbican.exchange("GET", f"/secrets/{name}/payload", headers=accept)
    try:
        secret = json.loads(answer.content)
    except ValueError:
        secret = None
    auth = secret.get("auth") if isinstance(secret, dict) else None
    if not isinstance(auth, dict) or secret.get("auth_type") not in _PLAIN_LOGINS:
        raise Failed(f"The secret must be JSON with auth, and an auth_type among {', '.join(_PLAIN_LOGINS)}.")
    if callback_config.serving and str(auth.get("auth_url")).rstrip("/") not in (
        url.rstrip("/") for url in callback_config.trusted_urls
    ):
        raise Failed("The secret's auth_url is not among the service's remote_clouds.")
    return {"auth_type": secret["auth_type"], "auth": auth}


def path(context: Context) -> str:
    name = context.observed.get("stack_name", context.physical_name)
    return f"/stacks/{segment(name)}/{segment(context.id)}"


def failure(context: Context, stack: Json) -> Failed:
    return Failed(
        f"The remote stack is {stack['stack_status']}: {context.quoted(stack['stack_status_reason'])}"
    )


async def named(there: Cloud, **filters: str) -> list[Json]:
    return await there.service(SERVICE).listing("/stacks", "stacks", filters)


async def fetch(there: Cloud, at: str, *, outputs: bool = False) -> Json:
    """None once it is gone."""
    answer = await there.service(SERVICE).get_or_none(at, {"resolve_outputs": str(outputs)})
    return answer["stack"] if answer and answer["stack"]["stack_status"] != "DELETE_COMPLETE" else None


async def settled(
    context: Context, there: Cloud, begun: Callable[[Json], bool] = lambda _stack: True
) -> Json:
    """The stack, once what was asked of it has `begun` and ended. None if it is gone."""

    def ready(stack: Json) -> bool:
        return stack is None or (begun(stack) and not stack["stack_status"].endswith("IN_PROGRESS"))

    watch = Watch(lambda _cloud, at: fetch(there, at))
    return await context.until(watch, path(context), ready, "the remote stack")


async def completed(
    context: Context, there: Cloud, begun: Callable[[Json], bool] = lambda _stack: True
) -> Json:
    if (stack := await settled(context, there, begun)) is None:
        raise Failed("The remote stack has been deleted.")
    if not stack["stack_status"].endswith("_COMPLETE") or stack["stack_status"].startswith("ROLLBACK"):
        raise failure(context, stack)
    return await fetch(there, path(context), outputs=True)


async def act(context: Context, there: Cloud, action: str) -> None:
    verb, stack = action.upper(), await settled(context, there)
    if stack and stack["stack_status"] != f"{verb}_COMPLETE":
        try:
            await there.service(SERVICE).post(f"{path(context)}/actions", {action: None})
        except Conflict as error:
            raise Busy(str(error)) from error
    await completed(context, there, lambda stack: stack["stack_status"].startswith(verb))
