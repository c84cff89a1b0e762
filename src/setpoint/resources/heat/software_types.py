"""How the software config and deployment resources appear in Heat's software API."""

from setpoint.model.records import ResourceInstance
from setpoint.model.software import Config
from setpoint.model.steps import State
from setpoint.model.values import Json
from setpoint.resources.heat import config as config_types
from setpoint.resources.heat import deployment_runs, software_deployment


class HeatSoftware:
    """Implements `SoftwareTypes`."""

    config_kinds, deployment_kinds = config_types.KINDS, software_deployment.KINDS

    def config(self, state: State) -> dict[str, Json]:
        return {key: value for key, value in config_types.shown(state).items() if key != "creation_time"}

    def derived_config(self, state: State) -> dict[str, Json]:
        run = deployment_runs.current(state)
        return {**run["config"], "id": run["id"], "created_at": run["began_at"]}

    def deployment(self, state: State, *, waiting: bool) -> dict[str, Json]:
        return {
            **(deployment_runs.record(state, waiting=waiting) or {}),
            "updated_at": deployment_runs.current(state)["updated_at"],
        }

    def as_state(self, config: Config) -> State:
        kind = "OS::Heat::SoftwareConfig"
        return ResourceInstance(
            id=config.id,
            stack_id="",
            name=config.name or "",
            kind=kind,
            type_name=kind,
            physical_id=config.id,
            physical_name=config.name or "",
            token="",
            properties={
                key: getattr(config, key) for key in ("group", "config", "inputs", "outputs", "options")
            },
            data={"config": config.config},
            made=True,
            created_at=config.created_at,
        )
