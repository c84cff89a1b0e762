"""`setpoint types`."""

from collections.abc import Iterator, Sequence

import click

from setpoint.cli.options import format_option
from setpoint.cli.output import print_json, say, styled
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.schema import Property, Schema
from setpoint.model.values import Json, Unknown
from setpoint.resources.catalog import Catalog
from setpoint.template.constraints import describe
from setpoint.template.properties import check_schema
from setpoint.template.registry import Registry
from setpoint.template.values import Refusal, quoted

_ON_CHANGE = {
    Effect.NONE: "nothing",
    Effect.UPDATE: "update",
    Effect.REBUILD: "rebuild",
    Effect.REPLACE: "replace",
    Effect.REFUSE: "refused",
}
_COLOURS = {"rebuild": "yellow", "replace": "red", "refused": "red"}


@click.command()
@click.argument("name", required=False)
@format_option
def types(name: str | None, as_json: bool) -> None:
    """List the resource types, or show one's properties and attributes.

    \b
    Example:
      setpoint types OS::Nova::Server
    """
    catalog = Catalog()
    if name is None:
        listed = [_summary(kind) for each in catalog.names() if (kind := catalog.get(each))]
        if as_json:
            print_json(listed)
        else:
            _table([[entry["name"], _status(entry["status"])] for entry in listed], "")
        return
    try:
        kind = Registry(catalog, {}, {}).resolve(name, "").type
    except Refusal as refusal:
        raise InvalidInput(
            Problem(refusal.message, suggestion=refusal.suggestion, code=refusal.code)
        ) from None
    if kind is None:
        raise InvalidInput(f"'{name}' is a template, not a resource type")
    (print_json if as_json else _show)(_details(kind))


def _summary(kind: ResourceType) -> dict[str, Json]:
    return {"name": kind.name, "status": kind.status}


def _details(kind: ResourceType) -> dict[str, Json]:
    properties = _schema(kind.properties)
    for key, entry in properties.items():
        entry["on_change"] = _on_change(kind, kind.properties[key].moves_to or key)
    attributes = {key: {"type": rule.kind, "status": rule.status} for key, rule in kind.attributes.items()}
    return {
        **_summary(kind),
        "accepts_anything": kind.accepts_anything,
        "properties": properties,
        "attributes": {**attributes, "show": {"type": "map", "status": "supported"}},
        "update_policy": _schema(CustomSyntax.of(kind).update_policy),
    }


def _on_change(kind: ResourceType, key: str) -> str:
    """The worst that a change of this one property does, while the others have their defaults."""
    defaults = check_schema(kind.properties, {}).values
    before, after = ({**defaults, key: Unknown(when, key)} for when in ("before", "after"))
    return _ON_CHANGE[kind.effect(key, before, after)]


def _schema(schema: Schema) -> dict[str, Json]:
    return {key: _property(rule) for key, rule in sorted(schema.items()) if rule.implemented}


def _property(rule: Property) -> dict[str, Json]:
    return {
        "type": rule.kind,
        "required": rule.required,
        "default": rule.default,
        "status": rule.status,
        "constraints": [describe(constraint) for constraint in rule.constraints],
        "refers_to": rule.refers_to,
        "replaced_by": rule.moves_to,
        "properties": rule.properties and _schema(rule.properties),
        "items": rule.items and _property(rule.items),
    }


def _show(details: dict[str, Json]) -> None:
    say(f"{styled(details['name'], bold=True)}  {_status(details['status'])}".rstrip())
    if details["accepts_anything"]:
        say("It takes any property, and does nothing.")
        return
    say()
    _table([["PROPERTY", "TYPE", "ON CHANGE", "NOTES"], *_rows(details["properties"])])
    if details["update_policy"]:
        say()
        _table([["UPDATE POLICY", "TYPE", "", "NOTES"], *_rows(details["update_policy"])])
    say()
    rows = [[key, entry["type"], _status(entry["status"])] for key, entry in details["attributes"].items()]
    _table([["ATTRIBUTE", "TYPE", ""], *rows])


def _rows(properties: dict[str, Json], indent: str = "") -> Iterator[list[str]]:
    for key, entry in properties.items():
        inner = entry["items"] or entry
        kind = f"list of {inner['type']}" if entry["items"] else entry["type"]
        notes = [
            "required" if entry["required"] else "",
            f"old name of {entry['replaced_by']}" if entry["replaced_by"] else _status(entry["status"]),
            "" if entry["default"] is None else f"default {quoted(entry['default'])}",
            f"names a {named}" if (named := entry["refers_to"] or inner["refers_to"]) else "",
            *dict.fromkeys(entry["constraints"] + inner["constraints"]),
        ]
        yield [indent + key, kind, entry.get("on_change", ""), "; ".join(filter(None, notes))]
        yield from _rows(inner["properties"] or {}, indent + "  ")


def _status(status: str) -> str:
    return {"supported": "", "hidden": "deprecated"}.get(status, status)


def _table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            styled(cell, _COLOURS.get(cell)) + " " * (w - len(cell))
            for cell, w in zip(row, widths, strict=True)
        )
        say((indent + "  ".join(cells)).rstrip())
