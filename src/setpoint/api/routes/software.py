"""Software configs and deployments."""

import time
from typing import TypeVar

from starlette.responses import Response

from setpoint.api.call import Call
from setpoint.api.discretion import about_project
from setpoint.api.dispatch import Routes
from setpoint.api.errors import Refused, bad_request, not_supported, over_limit
from setpoint.api.paging import limited, listing, page_of
from setpoint.api.views.software import config_details, config_summary, deployment_view
from setpoint.engine.guests.software import Software
from setpoint.model.schema import Property
from setpoint.model.software import Config, Deployment, SoftwareRecord
from setpoint.model.values import Json
from setpoint.resources.heat.config import described
from setpoint.resources.heat.software_config import INPUT, OUTPUT
from setpoint.store.software import Repository
from setpoint.template.properties import check_schema

route = Routes()

R = TypeVar("R", bound=SoftwareRecord)

_CONFIG, _DEPLOYMENT = "/software_configs/{id}", "/software_deployments/{id}"
_MOST = 4096
"""The most configs, and the most deployments, that a project may make through the API."""
_ENTRIES = {
    "inputs": Property("list", items=Property("map", properties={**INPUT, "value": Property("any")})),
    "outputs": Property("list", items=Property("map", properties=OUTPUT)),
}


def _software(call: Call) -> Software:
    return Software(
        call.service.store, call.service.context.catalog, call.caller.login, all_projects=call.reach is None
    )


def _found(record: R | None, what: str, record_id: str) -> R:
    if record is None:
        raise Refused(404, f"There is no software {what} with the id {record_id}.", "NotFound")
    return record


def _config(call: Call) -> Config:
    return _found(_software(call).config(call.path["id"]), "config", call.path["id"])


def _deployment(call: Call) -> Deployment:
    return _found(_software(call).deployment(call.path["id"]), "deployment", call.path["id"])


def _free_standing(record: R) -> R:
    if record.made_by:
        raise not_supported(f"It belongs to the resource {record.made_by}, and changes only with its stack.")
    return record


def _add(call: Call, repository: Repository[R], record: R) -> R:
    region = call.caller.login.region
    if not call.is_admin and repository.count(region, project_id=record.project_id) >= _MOST:
        raise over_limit(f"The project has reached its limit of {_MOST:,} of these.")
    repository.add(region, record)
    return record


@route("GET", "/software_configs", "software_configs:index")
def configs(call: Call) -> Response:
    call.reach_all_if_asked("software_configs:global_index")
    page, discretion = page_of(call), about_project(call)
    shown = (
        config_summary(each, discretion) | ({"project": each.project_id} if call.reach is None else {})
        for each in limited(_software(call).configs(page, call.query.text("marker")), page)
    )
    return listing(call, "software_configs", shown)


@route("POST", "/software_configs", "software_configs:create")
def create_config(call: Call) -> Json:
    body = call.body
    checked = check_schema(_ENTRIES, {key: body.get(key, list) or [] for key in _ENTRIES}, "field")
    if checked.findings:
        raise bad_request(checked.findings[0].message)
    config = Config(
        project_id=call.caller.login.project_id,
        name=body.text("name"),
        group=body.text("group"),
        config=body.values.get("config"),
        options=body.values.get("options"),
        inputs=[described(each) for each in checked.values["inputs"]],
        outputs=[described(each) for each in checked.values["outputs"]],
    )
    return {"software_config": config_details(_add(call, call.service.store.configs, config))}


@route("GET", _CONFIG, "software_configs:show")
def show_config(call: Call) -> Json:
    return {"software_config": config_details(_config(call), about_project(call))}


@route("DELETE", _CONFIG, "software_configs:delete")
def delete_config(call: Call) -> Response:
    store, config = call.service.store, _free_standing(_config(call))
    if store.deployments.count(call.caller.login.region, config_id=config.id):
        raise Refused(
            400, "A config cannot be deleted while a deployment uses it.", "InvalidRestrictedAction"
        )
    store.configs.remove(config)
    return Response(status_code=204)


@route("GET", "/software_deployments", "software_deployments:index")
def deployments(call: Call) -> Response:
    page, discretion = page_of(call, ascending=True), about_project(call)
    found = _software(call).deployments(page, call.query.text("server_id") or None, call.query.text("marker"))
    return listing(
        call, "software_deployments", (deployment_view(each, discretion) for each in limited(found, page))
    )


@route("GET", "/software_deployments/metadata/{server_id}", "software_deployments:metadata")
def metadata(call: Call) -> Json:
    found, discretion = _software(call).metadata(call.path["server_id"]), about_project(call)
    return {"metadata": [config_details(each, discretion) for each in found]}


def _changeable(call: Call, project_id: str) -> dict[str, Json]:
    """The fields that a create and an update both take. The config must be of the deployment's project."""
    body = call.body
    if config_id := body.text("config_id"):
        config = _software(call).config(config_id)
        _found(config if config and config.project_id == project_id else None, "config", config_id)
    return {
        "config_id": config_id,
        "input_values": body.get("input_values", dict),
        "action": body.text("action"),
        "status": body.text("status"),
        "status_reason": body.text("status_reason", 65_535),
    }


@route("POST", "/software_deployments", "software_deployments:create")
def create_deployment(call: Call) -> Json:
    body, project_id = call.body, call.caller.login.project_id
    fields: dict[str, Json] = _changeable(call, project_id) | {"config_id": body.required("config_id")}
    deployment = Deployment(
        project_id=project_id,
        server_id=body.required("server_id"),
        stack_user_project_id=body.text("stack_user_project_id", 64),
        **fields,
    )
    return {"software_deployment": deployment_view(_add(call, call.service.store.deployments, deployment))}


@route("GET", _DEPLOYMENT, "software_deployments:show")
def show_deployment(call: Call) -> Json:
    return {"software_deployment": deployment_view(_deployment(call), about_project(call))}


@route("PUT", _DEPLOYMENT, "software_deployments:update")
def update_deployment(call: Call) -> Json:
    deployment = _free_standing(_deployment(call))
    fields = _changeable(call, deployment.project_id) | {
        "output_values": call.body.get("output_values", dict)
    }
    given = {key: value for key, value in fields.items() if value}
    changed = call.service.store.deployments.change(deployment, **given, updated_at=time.time())
    return {"software_deployment": deployment_view(_found(changed, "deployment", deployment.id))}


@route("DELETE", _DEPLOYMENT, "software_deployments:delete")
def delete_deployment(call: Call) -> Response:
    call.service.store.deployments.remove(_free_standing(_deployment(call)))
    return Response(status_code=204)
