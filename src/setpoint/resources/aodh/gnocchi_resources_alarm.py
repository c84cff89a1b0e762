"""OS::Aodh::GnocchiResourcesAlarm."""

from setpoint.resources.aodh.base import COMMON, GNOCCHI, TEXT, AlarmType


class GnocchiResourcesAlarm(AlarmType):
    """A threshold on one metric of one resource."""

    name = "OS::Aodh::GnocchiResourcesAlarm"
    rule_type = "gnocchi_resources_threshold"
    properties = {
        **COMMON,
        **GNOCCHI,
        "metric": TEXT.described("The name of the resource's metric to watch."),
        "resource_id": TEXT.described("Gnocchi's id for the watched resource."),
        "resource_type": TEXT.described("The Gnocchi type of that resource, such as `instance`."),
    }
