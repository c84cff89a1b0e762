"""Software configs and deployments."""

from setpoint.api.discretion import MEMBERS, Discretion
from setpoint.model.software import Config, Deployment
from setpoint.model.values import Json, timestamp


def _fields(record: Config | Deployment, *names: str) -> dict[str, Json]:
    return {name: getattr(record, name) for name in names}


def config_summary(config: Config, discretion: Discretion) -> dict[str, Json]:
    return {
        "id": config.id,
        **discretion.value(_fields(config, "name", "group")),
        "creation_time": timestamp(config.created_at),
    }


def config_details(config: Config, discretion: Discretion = MEMBERS) -> dict[str, Json]:
    contents = discretion.value(_fields(config, "config", "inputs", "outputs", "options"))
    if not config.made_by:
        contents |= {key: discretion.undeclared(contents[key]) for key in ("config", "options")}
        contents["inputs"] = [
            each | {key: discretion.undeclared(each[key]) for key in each.keys() & {"default", "value"}}
            for each in contents["inputs"] or ()
        ]
    return {**config_summary(config, discretion), **contents}


def deployment_view(deployment: Deployment, discretion: Discretion = MEMBERS) -> dict[str, Json]:
    contents = discretion.value(_fields(deployment, "input_values", "output_values", "status_reason"))
    if not deployment.made_by:
        contents |= {key: discretion.undeclared(contents[key]) for key in ("input_values", "output_values")}
    return {
        **_fields(deployment, "id", "server_id", "config_id", "action", "status"),
        **contents,
        "creation_time": timestamp(deployment.created_at),
        **({"updated_time": timestamp(deployment.updated_at)} if deployment.updated_at else {}),
    }
