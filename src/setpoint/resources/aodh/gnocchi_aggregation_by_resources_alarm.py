"""OS::Aodh::GnocchiAggregationByResourcesAlarm."""

import json

from setpoint.model.values import Json
from setpoint.resources.aodh.base import COMMON, GNOCCHI, TEXT, AlarmType


class GnocchiAggregationByResourcesAlarm(AlarmType):
    """A threshold on one metric, aggregated over the resources that a query finds."""

    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    rule_type = "gnocchi_aggregation_by_resources_threshold"
    properties = {
        **COMMON,
        **GNOCCHI,
        "metric": TEXT.described("The name of the metric that is read from each resource."),
        "query": TEXT.described("A Gnocchi search, as JSON text, that selects the resources."),
        "resource_type": TEXT.described("The Gnocchi type to search, such as `instance`."),
    }

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key != "query":
            return super().agrees(key, live, wanted)
        try:
            return _narrows(json.loads(live), json.loads(wanted))
        except (TypeError, ValueError):
            return False


def _narrows(live: Json, wanted: Json) -> bool:
    """At each write, Aodh joins a member's query to one for what the project may see."""
    match live:
        case {"and": [added, rest]} if live != wanted and "created_by_project_id" in str(added):
            return _narrows(rest, wanted)
    return bool(live == wanted)
