"""OS::Aodh::PrometheusAlarm."""

from setpoint.resources.aodh.base import COMMON, COMPARISON, TEXT, AlarmType


class PrometheusAlarm(AlarmType):
    """A threshold on the result of a PromQL query."""

    name = "OS::Aodh::PrometheusAlarm"
    rule_type = "prometheus"
    properties = {
        **COMMON,
        **COMPARISON,
        "query": TEXT.described("The PromQL expression whose result is compared with `threshold`."),
    }
