"""What zones and record sets have in common."""

from setpoint.model.cloud import CloudError
from setpoint.model.schema import Length, Property, Range
from setpoint.model.steps import Blocked, Busy, Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.rest import RestType

TTL = Property(
    "integer",
    "Seconds for which resolvers may cache answers.",
    updatable=True,
    constraints=[Range(1, 2147483647)],
)
DESCRIPTION = Property(
    "string",
    "A note that is kept in Designate, and not served in DNS.",
    updatable=True,
    constraints=[Length(max=160)],
)
_CURABLE = ("Duplicate", "Quota exceeded", "delete any subzones", "may not share a name")


class DesignateType(RestType):
    service = "dns"
    pending, gone = frozenset({"PENDING"}), frozenset({"DELETED"})
    deletes_slowly = True

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """As in Heat, an empty value is no value."""
        return super().body(state, {key: value or None for key, value in properties.items()})

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if deleting and "a deleting zone" in error.message:
            return Busy(str(error))
        return Blocked(str(error)) if any(phrase in error.message for phrase in _CURABLE) else error
