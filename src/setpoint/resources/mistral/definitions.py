"""Translates between a workflow's properties and its definition in Mistral's language."""

import json
from collections.abc import Mapping

import yaml

from setpoint.model.values import Json, Properties

KEYS = ("type", "description", "tags", "input", "output", "task_defaults", "tasks")
"""The properties that are part of the definition."""
_LISTS = ("on_success", "on_error", "on_complete", "requires")


def sections(properties: Properties) -> dict[str, Json]:
    """The definition's parts, by property. It has only the names of the inputs: a signal gives the values."""
    parts = {key: properties.get(key) for key in KEYS} | {
        "input": sorted(map(str, properties.get("input") or ())),
        "task_defaults": {
            key.replace("_", "-"): each
            for key, each in (properties.get("task_defaults") or {}).items()
            if each
        },
        "tasks": {each["name"]: _task(each) for each in properties.get("tasks") or ()},
    }
    plain: dict[str, Json] = json.loads(json.dumps(parts))  # Mistral refuses YAML's aliases.
    return {key: value for key, value in plain.items() if value}


def _task(task: Mapping[str, Json]) -> dict[str, Json]:
    written = {
        key.replace("_", "-"): value
        for key, value in task.items()
        if key not in ("name", "policies") and value not in (None, [], {})
    }
    return written | ({"join": int(task["join"])} if str(task.get("join")).isdecimal() else {})


def text(name: str, properties: Properties) -> str:
    workflow = {key.replace("_", "-"): value for key, value in sections(properties).items()}
    return yaml.safe_dump({"version": "2.0", name: workflow}, sort_keys=False)


def properties_in(item: Json) -> dict[str, Json]:
    """What a stored workflow says. A key that Heat lacks is kept. Empty if it is unreadable."""
    try:
        document = json.loads(json.dumps(yaml.safe_load(item["definition"]), default=str))
        found: dict[str, Json] = {"type": "direct"} | _underscored(document[item["name"]])
        inputs = (each if isinstance(each, dict) else {each: None} for each in found.get("input") or ())
        found["input"] = {key: value for each in inputs for key, value in each.items()}
        found["task_defaults"] = _underscored(found.get("task_defaults") or {})
        found["tasks"] = [{**_underscored(task), "name": name} for name, task in found["tasks"].items()]
    except (yaml.YAMLError, AttributeError, LookupError, TypeError):
        return {}
    return {key: value for key, value in found.items() if value}


def _underscored(section: Mapping[str, Json]) -> dict[str, Json]:
    """Mistral takes one task's name in place of a list."""
    renamed = ((key.replace("-", "_"), value) for key, value in section.items())
    return {key: [value] if key in _LISTS and isinstance(value, str) else value for key, value in renamed}
