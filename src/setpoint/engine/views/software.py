"""A project's software configs and deployments: those that resources made, and those made through the API."""

from setpoint.model.cloud import Login
from setpoint.model.records import Instance, Status
from setpoint.model.software import Config, Deployment
from setpoint.resources.heat import config as config_types
from setpoint.resources.heat import rounds, software_deployment
from setpoint.store.store import Store


class Software:
    """It only reads, and it blocks."""

    def __init__(self, store: Store, login: Login, *, all_projects: bool = False) -> None:
        self._store, self._login = store, login
        self._project_id = None if all_projects else login.project_id

    def configs(self, config_id: str | None = None) -> list[Config]:
        held = self._store.queries.instances(self._login, self._project_id, config_types.KINDS, config_id)
        found = [
            *self._store.configs.find(self._login.region, project_id=self._project_id, id=config_id),
            *(_config_of(project_id, instance) for project_id, instance in held),
        ]
        if config_id and found:
            return found
        derived = (_derived_config_of(*each) for each in self._deploying())
        return [*found, *(config for config in derived if config_id in (None, config.id))]

    def config(self, config_id: str) -> Config | None:
        return next(iter(self.configs(config_id)), None)

    def deployments(self, server_id: str | None = None, deployment_id: str | None = None) -> list[Deployment]:
        """Oldest first."""
        held = (_deployment_of(*each) for each in self._deploying(server_id, deployment_id))
        return sorted([*self._free(server_id, deployment_id), *held], key=lambda each: each.created_at)

    def deployment(self, deployment_id: str) -> Deployment | None:
        return next(iter(self.deployments(deployment_id=deployment_id)), None)

    def metadata(self, server_id: str) -> list[Config]:
        """The configs that are deployed to a server, in the order in which its agent applies them."""
        configs = [
            *(self.config(each.config_id) for each in self._free(server_id)),
            *(_derived_config_of(*each) for each in self._deploying(server_id)),
        ]
        return sorted(filter(None, configs), key=lambda config: (config.name or "", config.created_at))

    def _free(self, server_id: str | None, deployment_id: str | None = None) -> list[Deployment]:
        return self._store.deployments.find(
            self._login.region, project_id=self._project_id, server_id=server_id, id=deployment_id
        )

    def _deploying(
        self, server_id: str | None = None, deployment_id: str | None = None
    ) -> list[tuple[str, Instance]]:
        """The resources that have given their server something, each with its project's id."""
        kinds = software_deployment.KINDS
        held = self._store.queries.instances(self._login, self._project_id, kinds, deployment_id, server_id)
        return [(project_id, instance) for project_id, instance in held if rounds.current(instance)]


def _derived_config_of(project_id: str, instance: Instance) -> Config:
    round_ = rounds.current(instance)
    return Config(
        **round_["config"],
        id=round_["id"],
        project_id=project_id,
        created_at=round_["began_at"],
        made_by=instance.name,
    )


def _deployment_of(project_id: str, instance: Instance) -> Deployment:
    return Deployment(
        **rounds.record(instance, waiting=instance.status is Status.IN_PROGRESS) or {},
        project_id=project_id,
        created_at=instance.created_at,
        updated_at=rounds.current(instance)["updated_at"],
        made_by=instance.name,
    )


def _config_of(project_id: str, instance: Instance) -> Config:
    shown = config_types.shown(instance)
    del shown["creation_time"]
    return Config(**shown, project_id=project_id, created_at=instance.created_at, made_by=instance.name)


def as_instance(config: Config) -> Instance:
    """A config that was made through the API, as the types that use configs expect one."""
    kind = "OS::Heat::SoftwareConfig"
    return Instance(
        id=config.id,
        stack_id="",
        name=config.name or "",
        kind=kind,
        type_name=kind,
        physical_id=config.id,
        physical_name=config.name or "",
        token="",
        properties={key: getattr(config, key) for key in ("group", "config", "inputs", "outputs", "options")},
        data={"config": config.config},
        made=True,
        created_at=config.created_at,
    )
