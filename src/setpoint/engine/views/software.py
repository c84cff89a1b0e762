"""A project's software configs and deployments: those that resources made, and those made through the API."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from setpoint.model.cloud import Login
from setpoint.model.records import Instance, Status
from setpoint.model.software import Config, Deployment
from setpoint.model.usage import StateFull, shown_size, stored_size
from setpoint.resources.heat import config as config_types
from setpoint.resources.heat import rounds, software_deployment
from setpoint.store.paging import Key, Page, merged
from setpoint.store.store import Store


class Software:
    """It only reads, and it blocks."""

    def __init__(self, store: Store, login: Login, *, all_projects: bool = False) -> None:
        self._store, self._login = store, login
        self._project_id = None if all_projects else login.project_id
        self._instances = partial(store.queries.instances, login, self._project_id)

    def configs(self, page: Page, marker: str | None = None) -> Iterator[Config]:
        """By age. A marker that is not known has no effect."""
        page = replace(page, after=_first_key(self._configs(Page(), marker)) if marker else None)
        return merged(self._configs(page), page)

    def config(self, config_id: str) -> Config | None:
        return next((config for _, config in chain(*self._configs(Page(), config_id))), None)

    def deployments(
        self, page: Page, server_id: str | None, marker: str | None = None
    ) -> Iterator[Deployment]:
        """Likewise."""
        page = replace(page, after=_first_key(self._deployments(Page(), None, marker)) if marker else None)
        return merged(self._deployments(page, server_id), page)

    def deployment(self, deployment_id: str) -> Deployment | None:
        return next((each for _, each in chain(*self._deployments(Page(), None, deployment_id))), None)

    def metadata(self, server_id: str) -> list[Config]:
        """The configs that are deployed to a server, in the order in which its agent applies them."""
        free = (self.config(each.config_id) for _, each in self._deployments(Page(), server_id)[0])
        derived = (config for _, config in self._derived(Page(), guest=server_id))
        configs, total, most = [], 0, self._store.usage.limits.stack_bytes
        # Many deployments may name one large config, and each has a copy here.
        for config in filter(None, chain(free, derived)):
            configs.append(config)
            total += stored_size([config.config, config.inputs, config.outputs, config.options])
            if total > most:
                raise StateFull(f"Together the server's configs are over the limit of {shown_size(most)}.")
        return sorted(configs, key=lambda config: (config.name or "", config.created_at))

    def _configs(self, page: Page, config_id: str | None = None) -> list[Iterator[tuple[Key, Config]]]:
        held = self._instances(config_types.KINDS, page, physical_id=config_id)
        return [
            self._store.configs.listed(self._login.region, page, project_id=self._project_id, id=config_id),
            ((key, _config_of(*each)) for key, each in held),
            self._derived(page, round=config_id),
        ]

    def _derived(self, page: Page, **equal: str | None) -> Iterator[tuple[Key, Config]]:
        held = self._instances(software_deployment.KINDS, page, deploying=True, by_round=True, **equal)
        return ((key, _derived_config_of(*each)) for key, each in held)

    def _deployments(
        self, page: Page, server_id: str | None, deployment_id: str | None = None
    ) -> list[Iterator[tuple[Key, Deployment]]]:
        """Those of the API, and those of resources that have given their server something."""
        kinds, region = software_deployment.KINDS, self._login.region
        held = self._instances(kinds, page, deploying=True, physical_id=deployment_id, guest=server_id)
        return [
            self._store.deployments.listed(
                region, page, project_id=self._project_id, server_id=server_id, id=deployment_id
            ),
            ((key, _deployment_of(*each)) for key, each in held),
        ]


def _first_key(sources: Iterable[Iterator[tuple[Key, object]]]) -> Key | None:
    return next((key for key, _ in chain(*sources)), None)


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
