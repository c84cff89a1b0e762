"""A sound request for every route, about one stack that has something of everything."""

import json
from dataclasses import dataclass

from setpoint.api.routes import TABLE
from tests.support.rig import template
from tests.support.samples import group, resource, value

_INNER = template({"v": value({"get_file": "note"})}, parameters={"n": {"type": "number", "default": 1}})
_PARAMETER = {"type": "string", "label": "Word", "constraints": [{"length": {"min": 1}}]}
_RESOURCES = {"subject": value({"get_param": "word"}), "many": group(1, resource("My::Part", n=2))}
STACK_BODY = {
    "stack_name": "app",
    "template": template(
        _RESOURCES,
        description="An app.",
        parameters={"word": _PARAMETER},
        parameter_groups=[{"label": "All", "parameters": ["word"]}],
        outputs={"said": {"value": {"get_attr": ["subject", "value"]}, "description": "It."}},
    ),
    "files": {"part.yaml": json.dumps(_INNER), "note": "text", "env": "parameter_defaults: {n: 3}"},
    "environment": {
        "resource_registry": {"My::Part": "part.yaml", "resources": {}},
        "parameter_defaults": {},
    },
    "environment_files": [],
    "parameters": {"word": "hello"},
    "clear_parameters": ["other"],
    "tags": "a,b",
    "timeout_mins": 5,
    "disable_rollback": True,
}


@dataclass(frozen=True)
class Sample:
    method: str
    route: str
    path: str
    body: object
    action: str
    is_about_an_object: bool


def sample_requests(client):
    stack = f"/stacks/app/{client('POST', '/stacks', STACK_BODY, status=201)['stack']['id']}"
    client.ends(stack, "CREATE_COMPLETE")
    snapshot = client("POST", f"{stack}/snapshots", {})["id"]
    client.ends(stack, "SNAPSHOT_COMPLETE")
    config = {"name": "c", "group": "script", "config": "true", "options": {}, "inputs": [{"name": "a"}]}
    config_id = client("POST", "/software_configs", config)["software_config"]["id"]
    deployment = {"config_id": config_id, "server_id": "s", "input_values": {"a": 1}, "status": "IN_PROGRESS"}
    deployment_id = client("POST", "/software_deployments", deployment)["software_deployment"]["id"]
    objects = {
        "{stack_name}/{stack_id}": stack.removeprefix("/stacks/"),
        "{name}": "app",
        "{arn:path}": f"openstack:heat::{client.url.rpartition('/')[2]}:{stack[1:]}",
        "configs/{id}": f"configs/{config_id}",
        "deployments/{id}": f"deployments/{deployment_id}",
    }
    others = {
        "{resource_name}": "subject",
        "{event_id}": client.get(f"{stack}/resources/subject/events")["events"][0]["id"],
        "{snapshot_id}": snapshot,
        "{key:path}": "said",
        "{server_id}": "s",
        "{type_name}": "OS::Heat::Value",
        "{version}": "heat_template_version.wallaby",
    }
    bodies = {
        "actions:check": {"check": None},
        "resource:mark_unhealthy": {"mark_unhealthy": False, "resource_status_reason": "fine"},
        "resource:signal": {"data": 1},
        "stacks:snapshot": {"name": "now"},
        "stacks:restore_snapshot": None,
        "stacks:create": STACK_BODY | {"stack_name": "new"},
        "stacks:preview": STACK_BODY | {"stack_name": "planned"},
        "software_configs:create": config,
        "software_deployments:create": deployment,
        "software_deployments:update": deployment,
    }
    samples = []
    for operation in TABLE:
        path = operation.path
        for name, text in (objects | others).items():
            path = path.replace(name, text)
        assert "{" not in path
        body = None if operation.method in ("GET", "DELETE") else bodies.get(operation.action, STACK_BODY)
        about = any(name in operation.path for name in objects)
        samples.append(Sample(operation.method, operation.path, path, body, operation.action, about))
    adopt = {"stack_name": "adopted", "adopt_stack_data": client.get(f"{stack}/export")}
    return stack, [*samples, Sample("POST", "/stacks", "/stacks", adopt, "stacks:create", False)]
