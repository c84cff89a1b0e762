"""Software configs and deployments."""

from setpoint.engine.views.reports import timestamp
from setpoint.model.software import Config, Deployment
from setpoint.model.values import Json


def _fields(record: Config | Deployment, *names: str) -> dict[str, Json]:
    return {name: getattr(record, name) for name in names}


def config_summary(config: Config) -> dict[str, Json]:
    return _fields(config, "id", "name", "group") | {"creation_time": timestamp(config.created_at)}


def config_details(config: Config) -> dict[str, Json]:
    return config_summary(config) | _fields(config, "config", "inputs", "outputs", "options")


def deployment_view(deployment: Deployment) -> dict[str, Json]:
    return {
        **_fields(deployment, "id", "server_id", "config_id", "input_values", "output_values"),
        **_fields(deployment, "action", "status", "status_reason"),
        "creation_time": timestamp(deployment.created_at),
        **({"updated_time": timestamp(deployment.updated_at)} if deployment.updated_at else {}),
    }
