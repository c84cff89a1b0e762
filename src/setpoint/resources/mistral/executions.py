"""Runs of workflows. The caller chooses each one's id, and Mistral starts no second run with that id."""

import json
from collections.abc import Mapping

from setpoint.model.cloud import Cloud
from setpoint.model.steps import Context, Watch
from setpoint.model.values import Json
from setpoint.resources.mistral.base import SERVICE, naming_workflow
from setpoint.resources.rest_requests import segment

_ENDED = ("SUCCESS", "ERROR", "CANCELLED")


def decoded(field: Json) -> Json:
    """Mistral gives maps as JSON text."""
    return json.loads(field) if isinstance(field, str) and field else field or {}


def has_ended(execution: Json) -> bool:
    return execution is None or execution["state"] in _ENDED


async def start(
    cloud: Cloud, execution_id: str, workflow: str, inputs: Json, params: Mapping[str, Json]
) -> None:
    """As in Heat, `description` is given among the `params`."""
    others = {key: value for key, value in params.items() if key != "description"}
    body = {"id": execution_id, "description": params.get("description") or "", "params": others}
    named = await naming_workflow(cloud, workflow)
    await cloud.service(SERVICE).post("/executions", {**body, **named, "input": inputs or {}})


async def fetch(cloud: Cloud, execution_id: str) -> Json:
    """None if it never began, or has expired."""
    return await cloud.service(SERVICE).get_or_none(f"/executions/{segment(execution_id)}")


async def when_ended(context: Context, execution_id: str, reason: str) -> Json:
    return await context.until(Watch(fetch), execution_id, has_ended, reason)


async def delete(cloud: Cloud, execution_id: str) -> None:
    await cloud.service(SERVICE).delete(f"/executions/{segment(execution_id)}")
