"""OS::Aodh::GnocchiAggregationByMetricsAlarm."""

from setpoint.model.schema import Property
from setpoint.resources.aodh.base import COMMON, GNOCCHI, AlarmType


class GnocchiAggregationByMetricsAlarm(AlarmType):
    """A threshold on the aggregate of some metrics, which are given by id."""

    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    rule_type = "gnocchi_aggregation_by_metrics_threshold"
    properties = {
        **COMMON,
        **GNOCCHI,
        "metrics": Property(
            "list", "The ids of the Gnocchi metrics to combine.", required=True, updatable=True
        ),
    }
