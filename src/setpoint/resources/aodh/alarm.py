"""OS::Aodh::Alarm."""

import re

from setpoint.model.cloud import CloudError
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json, Properties
from setpoint.resources.aodh.base import COMMON, COMPARISON, NUMBER_OF, QUERY, AlarmType
from setpoint.resources.rest_fields import satisfies

_OF_SERVERS = re.compile(
    r"instance|memory(\.usage|\.resident)?|cpu|cpu_util|vcpus|disk\.(root|ephemeral)\.size"
    r"|(disk(\.device)?\.(read|write)\.(requests|bytes)|network\.(incoming|outgoing)\.(bytes|packets))(\.rate)?"
)
"""The meters whose samples have a server's `metering.` metadata under another name."""
_PREFIX = re.compile(r"\A(metadata\.)?((metering|user_metadata)\.)?")


class Alarm(AlarmType):
    """A threshold on a meter of Ceilometer's."""

    name = "OS::Aodh::Alarm"
    status, rule_type = "deprecated", "threshold"
    properties = {
        **COMMON,
        **COMPARISON,
        "meter_name": Property("string", "The Ceilometer meter to watch.", required=True),
        "period": NUMBER_OF.described("Seconds of samples that go into one statistic."),
        "evaluation_periods": NUMBER_OF.described("How many of the latest periods are judged together."),
        "statistic": Property(
            "string",
            "How one period's samples are reduced to a number.",
            updatable=True,
            constraints=[AllowedValues(["count", "avg", "sum", "min", "max"])],
        ),
        "matching_metadata": Property(
            "map",
            "Metadata that a sample must have, added to `query` as tests of equality.",
            default={},
            updatable=True,
        ),
        "query": QUERY.described("Tests that a sample must pass to be counted."),
    }

    def rule(self, properties: Properties) -> dict[str, Json]:
        rule = super().rule(properties)
        family = "user_metadata" if _OF_SERVERS.fullmatch(rule["meter_name"]) else "metering"
        matches = [
            {"field": _PREFIX.sub(f"metadata.{family}.", str(key)), "op": "eq", "value": str(value)}
            for key, value in rule.pop("matching_metadata", {}).items()
        ]
        query = [*rule.pop("query", ()), *matches]
        return rule | ({"query": query} if query else {})

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "query":  # Aodh adds the project.
            return all(any(satisfies(factor, each) for factor in live or ()) for each in wanted)
        return super().agrees(key, live, wanted)

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        if error.status == 400 and re.search(r"attribute type\b|threshold_rule", error.message):
            return Failed("This cloud's Aodh has no threshold alarms. Use a Gnocchi or a Prometheus alarm.")
        return error
