"""Example::Cinder::Snapshot, a type that Heat does not have."""

from collections.abc import Mapping

from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json
from setpoint.resources.rest import RestType


class Snapshot(RestType):
    """A volume as it was at one moment."""

    name = "Example::Cinder::Snapshot"
    properties = {
        "volume": Property("string", "The volume to copy.", required=True, refers_to="cinder.volume"),
        "name": Property("string", "The snapshot's name.", updatable=True),
    }
    attributes = {"size": Attribute("integer", "The size in GiB.")}
    service, path, envelope = "block-storage", "/snapshots", "snapshot"
    pending, failed = frozenset({"creating"}), frozenset({"error", "error_deleting"})
    deletes_slowly = True

    def loses_data(self, state: State) -> str | None:
        return "the snapshot's data"

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Cinder cannot filter by the description, which has the token."""
        return await self.listing(context.cloud, volume_id=context.properties["volume"])
