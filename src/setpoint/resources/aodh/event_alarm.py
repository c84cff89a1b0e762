"""OS::Aodh::EventAlarm."""

from setpoint.model.schema import Property
from setpoint.resources.aodh.base import COMMON, QUERY, AlarmType


class EventAlarm(AlarmType):
    """Fires at each event of another service's that matches."""

    name = "OS::Aodh::EventAlarm"
    rule_type = "event"
    properties = {**COMMON, "event_type": Property("string", default="*", updatable=True), "query": QUERY}
