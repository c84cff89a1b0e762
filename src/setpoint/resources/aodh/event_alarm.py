"""OS::Aodh::EventAlarm."""

from setpoint.model.schema import Property
from setpoint.resources.aodh.base import COMMON, QUERY, AlarmType


class EventAlarm(AlarmType):
    """Fires at each event of another service's that matches."""

    name = "OS::Aodh::EventAlarm"
    rule_type = "event"
    properties = {
        **COMMON,
        "event_type": Property(
            "string", "Which events to watch, with `*` as a wildcard.", default="*", updatable=True
        ),
        "query": QUERY.described("Tests that an event's traits must pass."),
    }
