"""What Magnum's objects have in common. Neither has room for a token, nor a listing that takes filters."""

from typing import ClassVar

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.steps import State
from setpoint.model.values import Json
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import AmongNewcomers, Finder


class MagnumType(RestType, Naming):
    service = "container-infrastructure-management"
    id_field = "uuid"
    finder: ClassVar[Finder] = AmongNewcomers("name")

    async def listing(
        self, cloud: Cloud, state: State | None = None, /, *, most: int = 0, **query: Json
    ) -> list[Json]:
        """Magnum also lists what is public, and for an administrator every project's."""
        items = await self.api(cloud).listing(f"{self.path}/detail", self.listed_as(self.path))
        return [item for item in items if item.get("project_id") == cloud.login.project_id]
