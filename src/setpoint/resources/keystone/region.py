"""OS::Keystone::Region"""

from collections.abc import Iterable, Sequence

from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Properties
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType
from setpoint.resources.rest_fields import may_equal


class Region(KeystoneType):
    """A region of the catalog."""

    name = "OS::Keystone::Region"
    properties = {
        "id": Property(
            "string", "The name by which clients choose the region; otherwise Keystone picks one."
        ),
        "parent_region": Property(
            "string", "The region that this one is part of.", updatable=True, refers_to="keystone.region"
        ),
        "description": TEXT.described("A note on the region."),
        "enabled": ENABLED.described("A flag that Keystone stores, but does not act on."),
    }
    provides = "keystone.region"
    path, envelope = "/regions", "region"
    blanks = {"description": "", "parent_region_id": None}

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if isinstance(text := properties["id"], str) and ("/" in text or text in (".", "..")):
            yield Objection("Keystone could never show or delete a region with this id", ("id",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_equal(old.physical_id, properties["id"])

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        children = await self.listing(context.cloud, parent_region_id=context.id)
        return [Cascaded("region", each["id"], own=False) for each in children]
