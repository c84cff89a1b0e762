"""Finds Neutron's objects by one field, with one listing for all who ask at the same moment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from setpoint.model.cloud import Cloud
from setpoint.model.values import Json
from setpoint.resources import prefetch
from setpoint.resources.shared_listings import SharedListing


class Lookup:
    """No caller joins a listing that has been requested, so the check before a deletion may use this."""

    def __init__(self, path: str, key: str, field: str) -> None:
        self._path, self._key, self._field = path, key, field
        self._listing = SharedListing(self._by_value)

    async def find(self, cloud: Cloud, value: str) -> Sequence[Json]:
        """The objects that have this value in the field."""
        return (await self._listing.ask(cloud, value)).get(value, ())

    async def _by_value(self, cloud: Cloud, values: Sequence[str]) -> Mapping[str, list[Json]]:
        found = defaultdict(list)
        for item in await prefetch.in_neutron(cloud, self._path, self._key, self._field, values):
            found[item[self._field]].append(item)
        return found
