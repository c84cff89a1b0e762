"""What volume types, their encryption and QoS specifications have in common."""

from setpoint.model.cloud import CloudError, Conflict
from setpoint.model.steps import Blocked, Context
from setpoint.resources.rest import RestType


class CinderSetting(RestType):
    capturable = False
    service = "block-storage"

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """A volume that uses it, or a resource that has its name, may be leaving the template."""
        in_use = error.status == 400 and "in use" in error.message
        return Blocked(str(error)) if in_use or isinstance(error, Conflict) else error
