"""A project's software configs and deployments: those that resources made, and those made through the API."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from setpoint.model.cloud import Login
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.software import Config, Deployment
from setpoint.model.usage import StateFull, shown_size, stored_size
from setpoint.store.paging import Key, Page, merged
from setpoint.store.store import Store


class Software:
    """Lists configs and deployments. Its methods block on the database."""

    def __init__(
        self, store: Store, catalog: TypeCatalog, login: Login, *, all_projects: bool = False
    ) -> None:
        self._store, self._types, self._login = store, catalog.software, login
        self._project_id = None if all_projects else login.project_id
        self._instances = partial(store.queries.instances, login, self._project_id)

    def configs(self, page: Page, marker: str | None = None) -> Iterator[Config]:
        """The project's configs, oldest first. An unknown marker is ignored."""
        page = replace(page, after=_first_key(self._configs(Page(), marker)) if marker else None)
        return merged(self._configs(page), page)

    def config(self, config_id: str) -> Config | None:
        return next((config for _, config in chain(*self._configs(Page(), config_id))), None)

    def deployments(
        self, page: Page, server_id: str | None, marker: str | None = None
    ) -> Iterator[Deployment]:
        """The project's deployments, oldest first. An unknown marker is ignored."""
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
        held = self._instances(self._types.config_kinds, page, physical_id=config_id)
        return [
            self._store.configs.listed(self._login.region, page, project_id=self._project_id, id=config_id),
            ((key, self._config(*each)) for key, each in held),
            self._derived(page, round=config_id),
        ]

    def _derived(self, page: Page, **equal: str | None) -> Iterator[tuple[Key, Config]]:
        held = self._instances(self._types.deployment_kinds, page, deploying=True, by_round=True, **equal)
        return (
            (key, Config(**self._types.derived_config(each), project_id=project_id, made_by=each.name))
            for key, (project_id, each) in held
        )

    def _deployments(
        self, page: Page, server_id: str | None, deployment_id: str | None = None
    ) -> list[Iterator[tuple[Key, Deployment]]]:
        """The deployments made through the API, and those of resources that have sent a server a config."""
        kinds, region = self._types.deployment_kinds, self._login.region
        held = self._instances(kinds, page, deploying=True, physical_id=deployment_id, guest=server_id)
        return [
            self._store.deployments.listed(
                region, page, project_id=self._project_id, server_id=server_id, id=deployment_id
            ),
            ((key, self._deployment(*each)) for key, each in held),
        ]

    def _config(self, project_id: str, instance: ResourceInstance) -> Config:
        fields = self._types.config(instance)
        return Config(**fields, project_id=project_id, created_at=instance.created_at, made_by=instance.name)

    def _deployment(self, project_id: str, instance: ResourceInstance) -> Deployment:
        fields = self._types.deployment(instance, waiting=instance.status is Status.IN_PROGRESS)
        return Deployment(
            **fields, project_id=project_id, created_at=instance.created_at, made_by=instance.name
        )


def _first_key(sources: Iterable[Iterator[tuple[Key, object]]]) -> Key | None:
    return next((key for key, _ in chain(*sources)), None)
