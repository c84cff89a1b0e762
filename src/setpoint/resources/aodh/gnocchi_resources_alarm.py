"""OS::Aodh::GnocchiResourcesAlarm."""

from setpoint.resources.aodh.base import COMMON, GNOCCHI, TEXT, AlarmType


class GnocchiResourcesAlarm(AlarmType):
    """A threshold on one metric of one resource."""

    name = "OS::Aodh::GnocchiResourcesAlarm"
    rule_type = "gnocchi_resources_threshold"
    properties = {**COMMON, **GNOCCHI, "metric": TEXT, "resource_id": TEXT, "resource_type": TEXT}
