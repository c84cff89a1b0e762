"""The rule of each type of alarm: what it requires, and what Aodh fills in or rewrites."""

import json
from typing import Any

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.store import Row

REQUIRED: Any = object()
_COMPARISON = {"comparison_operator": "eq", "threshold": REQUIRED}
_GNOCCHI = {**_COMPARISON, "aggregation_method": REQUIRED, "evaluation_periods": 1, "granularity": 60}
_OF_RESOURCES = {**_GNOCCHI, "metric": REQUIRED, "resource_type": REQUIRED}
_BY_QUERY = "gnocchi_aggregation_by_resources_threshold"
_COMBINABLE: dict[str, Row] = {
    "gnocchi_resources_threshold": {**_OF_RESOURCES, "resource_id": REQUIRED},
    "gnocchi_aggregation_by_metrics_threshold": {**_GNOCCHI, "metrics": REQUIRED},
    _BY_QUERY: {**_OF_RESOURCES, "query": REQUIRED},
    "prometheus": {**_COMPARISON, "query": REQUIRED},
}
FIELDS: dict[str, Row] = {
    **_COMBINABLE,
    "composite": {},
    "event": {"event_type": "*", "query": []},
    "loadbalancer_member_health": dict.fromkeys(("pool_id", "stack_id", "autoscaling_group_id"), REQUIRED),
    # Only old releases have this one. `cloud.withheld` can take it away.
    "threshold": {
        **_COMPARISON,
        "meter_name": REQUIRED,
        "period": 60,
        "evaluation_periods": 1,
        "statistic": "avg",
        "query": [],
        "exclude_outliers": False,
    },
}
_METHODS = ("mean", "sum", "last", "max", "min", "std", "median", "first", "count")
_OPERATORS = ("lt", "le", "eq", "ne", "ge", "gt")
_RANGES = {"evaluation_periods": 100, "granularity": 365 * 86400, "period": 365 * 86400}


def invalid(field: str, value: object, why: str) -> Refusal:
    return Refusal(400, f"Invalid input for field/attribute {field}. Value: '{value}'. {why}")


def filled(given: object, fields: Row) -> Row:
    """With its defaults. Fields that Aodh does not know are refused."""
    if not isinstance(given, dict):
        raise invalid("data", given, "It must be an object.")
    if unknown := given.keys() - fields.keys():
        raise Refusal(400, f"Unknown attribute for argument data: {', '.join(sorted(unknown))}")
    row = {key: default if given.get(key) is None else given[key] for key, default in fields.items()}
    for key, value in row.items():
        if value is REQUIRED:
            raise invalid(key, None, "Mandatory field missing.")
    return row


def checked(call: Call, kind: str, given: object) -> Row:
    if kind == "composite":
        return _combined(given)
    rule = _plain(kind, given)
    if "aggregation_method" in rule and str(rule["aggregation_method"]).removeprefix("rate:") not in _METHODS:
        raise Refusal(
            400, f"aggregation_method should be in {list(_METHODS)} not {rule['aggregation_method']}"
        )
    if kind == _BY_QUERY:
        try:
            query = json.loads(rule["query"])
        except (TypeError, ValueError):
            raise invalid("rule/query", rule["query"], "") from None
        if not call.admin:  # At every write, even if the query has been narrowed already.
            rule["query"] = json.dumps({"and": [{"=": {"created_by_project_id": call.project_id}}, query]})
    if (
        kind == "threshold"
        and not call.admin
        and all(each["field"] != "project_id" for each in rule["query"])
    ):
        rule["query"].append({"field": "project_id", "op": "eq", "value": call.project_id, "type": ""})
    return rule


def _plain(kind: str, given: object) -> Row:
    rule = filled(given, FIELDS[kind])
    if "threshold" in rule:
        try:
            rule["threshold"] = float(rule["threshold"])
        except (TypeError, ValueError):
            raise invalid("threshold", rule["threshold"], "unable to convert to float.") from None
        if rule["comparison_operator"] not in _OPERATORS:
            raise invalid("comparison_operator", rule["comparison_operator"], "It is not an operator.")
    for key in rule.keys() & _RANGES.keys():
        if not isinstance(rule[key], int) or not 1 <= rule[key] <= _RANGES[key]:
            raise invalid(key, rule[key], f"Value should be from 1 to {_RANGES[key]}")
    if kind in ("event", "threshold"):
        factor = {"field": REQUIRED, "op": "eq", "value": REQUIRED, "type": ""}
        rule["query"] = [filled(each, factor) for each in rule["query"]]
    return rule


def _combined(given: object) -> Row:
    if not isinstance(given, dict):
        raise Refusal(400, f"Invalid input composite rule: {given}")
    if len(given) == 1:
        [(operator, parts)] = given.items()
        if operator not in ("and", "or") or not isinstance(parts, list):
            raise Refusal(400, 'Threshold rules should be combined with "and" or "or"')
        return {operator: [_combined(part) for part in parts]}
    if (kind := given.get("type")) not in _COMBINABLE:
        raise Refusal(400, f"Unsupported sub-rule type :{kind} in composite rule")
    return _plain(kind, {key: value for key, value in given.items() if key != "type"}) | {"type": kind}
