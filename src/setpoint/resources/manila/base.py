"""What Manila's types have in common."""

from typing import ClassVar

from setpoint.model.cloud import CloudError
from setpoint.model.steps import Blocked, Busy, Context
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import Finder, InDescription

_PASSING = ("Share status must be one of", "is busy as part of an active task")
_CURABLE = ("quota", "Maximum number of", "still in use", "Share still has", "assigned to share network")


class ManilaType(RestType):
    service = "shared-file-system"
    # The first that lists access rules with a GET. From 2.51 on, a share network has no subnet of its own.
    version = min_version = "2.45"
    listing_suffix = "/detail"
    finder: ClassVar[Finder] = InDescription()

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if any(phrase in error.message for phrase in _PASSING):
            return Busy(str(error))
        is_curable = error.status < 500 and any(phrase in error.message for phrase in _CURABLE)
        return Blocked(str(error)) if is_curable or (deleting and error.status == 409) else error
