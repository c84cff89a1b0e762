"""What all alarms share. A type's own properties are the fields of its rule."""

from collections.abc import Iterable, Mapping, Set
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from setpoint.model.capabilities import ImplicitDependencies, Suspendable
from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.schema import AllowedValues, Custom, Property, Range, Schema
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.rest import RestType
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_finders import InDescription

_STATES = {
    "alarm": "when the alarm fires",
    "ok": "when all is well again",
    "insufficient_data": "when there is too little data to judge",
}
_OPERATORS = AllowedValues(["le", "ge", "eq", "lt", "gt", "ne"])
COMMON = {
    "description": Property("string", "A note on what the alarm is for.", updatable=True),
    "enabled": Property("boolean", "Whether Aodh evaluates the alarm.", default="true", updatable=True),
    "repeat_actions": Property(
        "boolean",
        "Whether the actions run at every evaluation, not just when the state changes.",
        default="true",
        updatable=True,
    ),
    "severity": Property(
        "string",
        "The label of urgency that notifications carry.",
        default="low",
        updatable=True,
        constraints=[AllowedValues(["low", "moderate", "critical"])],
    ),
    **{
        f"{state}_actions": Property("list", f"URLs that Aodh calls {when}.", updatable=True)
        for state, when in _STATES.items()
    },
    **{
        f"{state}_queues": Property(
            "list",
            f"Zaqar queues that get a message {when}.",
            default=[],
            updatable=True,
            items=Property("string", refers_to="zaqar.queue"),
        )
        for state, when in _STATES.items()
    },
    "time_constraints": Property(
        "list",
        "Recurring windows, outside which the alarm is not evaluated.",
        default=[],
        items=Property(
            "map",
            properties={
                "name": Property("string", "A name for the window.", required=True),
                "start": Property(
                    "string",
                    "When the window opens, as a cron expression.",
                    required=True,
                    constraints=[Custom("cron_expression")],
                ),
                "description": Property("string", "A note on the window."),
                "duration": Property(
                    "integer",
                    "Seconds for which the window stays open.",
                    required=True,
                    constraints=[Range(min=0)],
                ),
                "timezone": Property(
                    "string",
                    "The time zone of `start`, such as `Europe/Paris`.",
                    constraints=[Custom("timezone")],
                ),
            },
        ),
    ),
}
TEXT = Property("string", required=True, updatable=True)
NUMBER_OF = Property("integer", updatable=True)
COMPARISON = {
    "comparison_operator": Property(
        "string",
        "The test between the measured value and `threshold` that raises the alarm.",
        updatable=True,
        constraints=[_OPERATORS],
    ),
    "threshold": Property(
        "number", "The number with which the measured value is compared.", required=True, updatable=True
    ),
}
GNOCCHI = {
    **COMPARISON,
    "evaluation_periods": NUMBER_OF.described("How many of the latest data points are judged together."),
    "granularity": NUMBER_OF.described(
        "Seconds covered by one data point, as in the metric's archive policy."
    ),
    "aggregation_method": Property(
        "string", "Which of Gnocchi's aggregates to read, such as `mean` or `max`.", updatable=True
    ),
}
QUERY = Property(
    "list",
    updatable=True,
    items=Property(
        "map",
        properties={
            "field": Property("string", "The field that is tested."),
            "op": Property("string", "How the field is compared with `value`.", constraints=[_OPERATORS]),
            "value": Property("string", "What the field is compared with."),
            "type": Property(
                "string",
                "The data type as which `value` is read.",
                default="string",
                constraints=[AllowedValues(["integer", "float", "string", "boolean", "datetime"])],
            ),
        },
    ),
)


class AlarmType(RestType, ImplicitDependencies, Suspendable):
    capturable = False
    service, path, listing_key, id_field = "alarm", "/alarms", None, "alarm_id"
    finder, keeps_token = InDescription(), False
    sibling_attributes = {f"{state}_actions": "AlarmUrl" for state in _STATES}
    rule_type: ClassVar[str]

    def rule(self, properties: Properties) -> dict[str, Json]:
        return self._fields.of(self._own, properties)

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        plain = {key: each for key, each in COMMON.items() if not key.endswith(("_actions", "_queues"))}
        return {
            **self._fields.of(plain, properties),
            **{f"{each}_actions": _actions(properties, each) for each in _STATES},
            "name": state.physical_name,
            "type": self.rule_type,
            "enabled": bool(properties["enabled"]) and not state.data.get("suspended"),
            "repeat_actions": properties["repeat_actions"],
            self._rule_field: self.rule(properties),
        }

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        lists = (me.properties[key] for key in self.sibling_attributes)
        names = (name for listed in lists if isinstance(listed, list) for name in listed)
        return filter(None, (siblings.named(name) for name in names if isinstance(name, str)))

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key.removesuffix("_actions") in _STATES:  # Aodh drops repeats, and respells a URL with no host.
            return set(map(urlsplit, live or ())) == set(map(urlsplit, wanted))
        if key == "description" and not wanted:  # Aodh writes one of its own.
            return True
        return satisfies(live, wanted)

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return self.properties

    def live_properties(self, state: State) -> Properties:
        drifted = dict(super().live_properties(state))
        live, wanted = state.observed.get(self._rule_field) or {}, self.rule(state.properties)
        for key, schema in self._own.items():
            field = self.field(key)
            if schema.updatable and field in wanted and not self.agrees(key, live.get(field), wanted[field]):
                drifted[key] = self._fields.as_property(schema, live.get(field))
        return drifted

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Aodh cannot filter by description."""
        query: dict[str, Json] = {"q.field": "name", "q.value": context.physical_name}
        return await self.listing(context.cloud, **query)

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        return self.body(context, context.properties)

    async def put(self, context: Context, body: Json) -> Json:
        """A PUT replaces all of it, even its state. The live rule is no basis: each write narrows it anew."""
        live = await self.fetch(context)
        whole = {**self.body(context, context.properties), **body}
        return await super().put(context, whole | {key: live[key] for key in ("name", "state")})

    async def suspend(self, context: Context) -> None:
        context.save(suspended=True)
        await self.put(context, {})

    async def resume(self, context: Context) -> None:
        context.save(suspended=None)
        await self.put(context, {})

    @property
    def _own(self) -> Schema:
        return {key: each for key, each in self.properties.items() if key not in COMMON}

    @property
    def _rule_field(self) -> str:
        return f"{self.rule_type}_rule"


def _actions(properties: Properties, state: str) -> list[str]:
    queues = (
        f"trust+zaqar://?{urlencode({'queue_name': name})}" for name in properties[f"{state}_queues"] or ()
    )
    return [*map(str, filter(None, properties[f"{state}_actions"] or ())), *queues]
