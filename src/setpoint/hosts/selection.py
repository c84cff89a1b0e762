"""Which hosts a command is about."""

from collections.abc import Mapping
from dataclasses import dataclass

from setpoint.hosts.nova import Record
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.resources.nova import aggregates


@dataclass(frozen=True)
class Selection:
    """One of the fields is given. With none, it is every host."""

    hosts: tuple[str, ...] = ()
    aggregates: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()

    @property
    def is_everything(self) -> bool:
        return not (self.hosts or self.aggregates or self.zones)

    async def resolve(
        self, services: Mapping[str, Record], cloud: Cloud, *, reading: bool = False
    ) -> list[str]:
        """The hosts' names. One whose cell does not answer is an error, unless only `reading`."""
        names = list(dict.fromkeys(self.hosts)) or sorted(await self._members(services, cloud))
        if not names and not (reading and self.is_everything):
            chosen = ", ".join((*self.aggregates, *self.zones)) or "this cloud"
            raise InvalidInput(f"There is no compute host in {chosen}.")
        for name in names:
            if not (reading and name in services):
                require_host(name, services)
        return names

    async def _members(self, services: Mapping[str, Record], cloud: Cloud) -> set[str]:
        if self.is_everything:
            return set(services)
        present, found = await aggregates.read_all(cloud.compute), dict[str, set[str]]()
        for aggregate in present.values():
            if key := aggregate.name if self.aggregates else aggregate.zone:
                found.setdefault(key, set()).update(aggregate.hosts & services.keys())
        for name, service in services.items() if self.zones else ():  # The default zone has no aggregate.
            found.setdefault(service.get("zone", ""), set()).add(name)
        for name in (chosen := self.aggregates or self.zones):
            if not name or name not in found:
                message = f"Nova has no {'aggregate' if self.aggregates else 'zone'} named '{name}'."
                raise InvalidInput(Problem(message, None, did_you_mean(name, found)))
        return {host for name in chosen for host in found[name]}


def require_host(name: str, services: Mapping[str, Record]) -> Record:
    if name not in services:
        raise InvalidInput(
            Problem(f"Nova has no compute host named '{name}'.", None, did_you_mean(name, services))
        )
    if "id" not in services[name]:
        raise SetpointError(f"The cell of {name} does not answer, so nothing is known of it.")
    return services[name]
