"""`setpoint types`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import click

from setpoint.cli.options import format_option
from setpoint.cli.output import print_json, say, styled
from setpoint.cli.type_search import matches
from setpoint.cli.wrapping import fitted
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.descriptions import SHOW, summary_of
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.schema import Property, Schema
from setpoint.model.values import Json, Unknown
from setpoint.resources.catalog import Catalog
from setpoint.template.constraints import describe
from setpoint.template.properties import check_schema
from setpoint.template.registry import Registry
from setpoint.template.retired import way_out
from setpoint.template.values import Refusal, quoted

_ON_CHANGE = {
    Effect.NONE: "nothing",
    Effect.UPDATE: "update",
    Effect.REBUILD: "rebuild",
    Effect.REPLACE: "replace",
    Effect.REFUSE: "refused",
}
_COLOURS = {"rebuild": "yellow", "replace": "red", "refused": "red"}
_SECTIONS = {"properties": "", "update_policy": " (update policy)", "attributes": " (attribute)"}
_Row: TypeAlias = tuple[list[str], str]
"""The cells of a line, and the description that goes below it."""


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME | WORD...]")
@click.option(
    "--json-schema",
    "schema_of",
    type=click.Choice(["template", "stacks", "hosts"]),
    is_flag=False,
    flag_value="template",
    help="Print a JSON Schema for editors: of templates, or else of the stacks file or the hosts file.",
)
@format_option
def types(words: Sequence[str], schema_of: str | None, as_json: bool) -> None:
    """List or search the resource types, or show one's properties and attributes.

    Words that are not a type's name are looked for in all names and descriptions.

    \b
    Examples:
      setpoint types OS::Nova::Server
      setpoint types neutron dns
      setpoint types --json-schema > template.schema.json
    """
    if schema_of and words:
        raise click.UsageError("--json-schema covers all types, so it takes no name.")
    if schema_of:
        print_json(_json_schema(schema_of))
        return
    catalog, words = Catalog(), " ".join(words).split()
    if len(words) == 1 and (kind := _named(catalog, words[0])):
        (print_json if as_json else _show)(_details(kind))
        if kind.status == "retired" and not as_json:
            _describe(way_out(kind))
        return
    listed = [
        _summary(kind) | ({"matches": found} if words else {})
        for name in catalog.names()
        if (kind := catalog.get(name)) and (found := matches(kind, words)) is not None
    ]
    if not listed:
        raise InvalidInput(f"No type, property or attribute matches '{' '.join(words)}'")
    (print_json if as_json else _list)(listed)


def _json_schema(file: str) -> Json:
    from setpoint.client.json_schemas import hosts_file, stacks_file, template

    if file == "template":
        return template.template_schema(Catalog())
    return stacks_file.stacks_schema() if file == "stacks" else hosts_file.hosts_schema()


def _named(catalog: Catalog, word: str) -> ResourceType | None:
    """None for a word to search for, which may be a part of some names, such as `OS::Nova`."""
    try:
        kind = Registry(catalog, {}, {}).resolve(word, "").type
    except Refusal as refusal:
        names, folded = [name.casefold() for name in catalog.names()], word.casefold()
        is_part = "::" not in word or (folded not in names and any(folded in name for name in names))
        if is_part and not catalog.is_planned(word):
            return None
        raise InvalidInput(
            Problem(refusal.message, suggestion=refusal.suggestion, code=refusal.code)
        ) from None
    if kind is None:
        raise InvalidInput(f"'{word}' is a template, not a resource type")
    return kind


def _summary(kind: ResourceType) -> dict[str, Json]:
    return {"name": kind.name, "status": kind.status, "description": summary_of(kind)}


def _details(kind: ResourceType) -> dict[str, Json]:
    properties = _schema(kind.properties)
    for key, entry in properties.items():
        entry["on_change"] = _on_change(kind, kind.properties[key].moves_to or key)
    attributes = {
        key: {"type": rule.kind, "status": rule.status, "description": rule.description}
        for key, rule in {**kind.attributes, "show": SHOW}.items()
    }
    return {
        **_summary(kind),
        "accepts_anything": kind.accepts_anything,
        "successor": kind.successor and kind.successor.name,
        "properties": properties,
        "attributes": attributes,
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
        "description": rule.description,
        "required": rule.required,
        "default": rule.default,
        "status": rule.status,
        "constraints": [describe(constraint) for constraint in rule.constraints],
        "refers_to": rule.refers_to,
        "replaced_by": rule.moves_to,
        "properties": rule.properties and _schema(rule.properties),
        "items": rule.items and _property(rule.items),
    }


def _list(listed: Sequence[dict[str, Json]]) -> None:
    rows = []
    for entry in listed:
        status = f" ({word})" if (word := _status(entry["status"])) else ""
        rows.append((entry["name"], entry["description"] + status))
        for found in entry.get("matches", ()):
            rows.append((f"  {found['name']}{_SECTIONS[found['section']]}", found["description"]))
    width = max(len(name) for name, _ in rows)
    say("\n".join(styled(f"{name:{width}}  {text}".rstrip()) for name, text in rows))


def _show(details: dict[str, Json]) -> None:
    say(f"{styled(details['name'], bold=True)}  {_status(details['status'])}".rstrip())
    if details["accepts_anything"]:
        refused = details["status"] == "unsupported"
        say(details["description"] if refused else "It takes any property, and does nothing.")
        return
    _describe(details["description"])
    _table(["PROPERTY", "TYPE", "ON CHANGE", "NOTES"], _rows(details["properties"]))
    if details["update_policy"]:
        _table(["UPDATE POLICY", "TYPE", "", "NOTES"], _rows(details["update_policy"]))
    rows = (
        ([key, entry["type"], _status(entry["status"])], entry["description"])
        for key, entry in details["attributes"].items()
    )
    _table(["ATTRIBUTE", "TYPE", ""], rows)


def _rows(properties: dict[str, Json], indent: str = "") -> Iterator[_Row]:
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
        cells = [indent + key, kind, entry.get("on_change", ""), "; ".join(filter(None, notes))]
        yield cells, entry["description"]
        yield from _rows(inner["properties"] or {}, indent + "  ")


def _status(status: str) -> str:
    return {"supported": "", "hidden": "deprecated"}.get(status, status)


def _table(headings: list[str], records: Iterable[_Row]) -> None:
    rows = [(headings, ""), *records]
    widths = [max(map(len, column)) for column in zip(*(row for row, _ in rows), strict=True)]
    say()
    for row, description in rows:
        cells = (
            styled(cell, _COLOURS.get(cell)) + " " * (w - len(cell))
            for cell, w in zip(row, widths, strict=True)
        )
        say(f"  {'  '.join(cells)}".rstrip())
        _describe(description, indent=6 + len(row[0]) - len(row[0].lstrip()))


def _describe(description: str, indent: int = 0) -> None:
    for line in fitted([" " * indent + styled(description, dim=True)] if description else []):
        say(line)
