"""Writes the reference of resource types from their schemas: `python -m scripts.type_reference`."""

import json
from itertools import groupby
from pathlib import Path

import yaml
from click.testing import CliRunner

from setpoint.cli.commands.types import types
from setpoint.resources import heat_names
from setpoint.resources.catalog import Catalog
from setpoint.resources.unserved import REASONS

INDEX = Path(__file__).resolve().parents[1] / "docs/reference/types.md"
FOLDER = INDEX.with_suffix("")
EVIDENCE = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
INTRODUCTION = """\
# Resource types

Setpoint has {implemented} of Heat's {total} working types. The others are [at the end](#not-implemented).
`setpoint types NAME` shows one type with its constraints, and `setpoint types WORD...` searches all names
and descriptions. These pages are generated from the same schemas.

Of these types, {real} have run against the real service, {sandbox} only against the sandbox,
and {none} need no service.
"""
LEGEND = """\
These are among the [resource types](../types.md). "On change" is the worst that changing the property does.
Every type also has the attribute `show`."""
_LABELS = {
    "real": "Has run against the real service.",
    "sandbox": "Has run only against the sandbox.",
    "none": "Needs no service.",
}


def evidence(name):
    return "real" if name in EVIDENCE["real"] else "none" if name in EVIDENCE["no_service"] else "sandbox"


def family(name):
    return name.rpartition("::")[0]


def service(name):
    return "::".join(name.split("::")[:2])


def file_of(name):
    return service(name).removeprefix("OS::").replace("::", "-").lower() + ".md"


def link(name, file=""):
    return f"[{name.rpartition('::')[2]}]({file}#{name.replace(':', '').lower()})"


def by_family(names, show):
    rows = (f"| `{key}` | {', '.join(map(show, each))} |" for key, each in groupby(sorted(names), family))
    return "\n".join(["| Family | Types |", "|---|---|", *rows])


def table(headings, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def marked(key, entry):
    notes = {"supported": "", "unsupported": " (unsupported by Heat)"}
    return f"`{key}`{notes.get(entry['status'], ' (deprecated)')}"


def property_rows(properties, prefix=""):
    for key, entry in properties.items():
        items = entry["items"]
        kind = f"list of {items['type']}" if items else entry["type"]
        default = "" if entry["default"] is None else f"`{json.dumps(entry['default'])}`"
        kind += ", required" if entry["required"] else ""
        yield [marked(prefix + key, entry), kind, default, entry.get("on_change", ""), entry["description"]]
        yield from property_rows(
            (items or entry)["properties"] or {}, prefix + key + ("[]." if items else ".")
        )


def section(kind):
    details = json.loads(CliRunner().invoke(types, [kind.name, "-f", "json"], catch_exceptions=False).stdout)
    version = f" {kind.min_version}" if kind.min_version else ""
    extension = f" with the extension `{kind.extension}`" if kind.extension else ""
    facts = [
        details["description"],
        "" if kind.status == "supported" else f"Heat marks it as {kind.status}.",
        f"Needs `{kind.service}`{version}{extension}." if kind.service else "",
        _LABELS[evidence(kind.name)],
        EVIDENCE["notes"].get(kind.name, ""),
    ]
    parts = [f"## {kind.name}", " ".join(filter(None, facts))]
    if rows := list(property_rows(details["properties"])):
        parts.append(table(["Property", "Type", "Default", "On change", "Meaning"], rows))
    if rows := [[*row[:3], row[4]] for row in property_rows(details["update_policy"])]:
        parts.append(table(["Update policy", "Type", "Default", "Meaning"], rows))
    attributes = sorted(item for item in details["attributes"].items() if item[0] != "show")
    if rows := [[marked(key, entry), entry["description"]] for key, entry in attributes]:
        parts.append(table(["Attribute", "Meaning"], rows))
    return "\n\n".join(parts)


def service_page(kinds):
    contents = ", ".join(link(kind.name) for kind in kinds)
    return "\n\n".join([f"# {service(kinds[0].name)}", LEGEND, contents, *map(section, kinds)]) + "\n"


def index(names):
    counts = {key: sum(evidence(name) == key for name in names) for key in _LABELS}
    parts = [INTRODUCTION.format(total=len(heat_names.WORKING), implemented=len(names), **counts).rstrip()]
    parts += [
        by_family(names, lambda name: link(name, f"{FOLDER.name}/{file_of(name)}")),
        "## Not implemented",
        "No supported release of OpenStack serves these. `validate` warns of them, and a plan refuses them.",
        table(["Type", "Reason"], [[f"`{name}`", reason] for name, reason in sorted(REASONS.items())]),
        "Heat has also [retired](templates.md#retired-types) some types.",
    ]
    return "\n\n".join(parts) + "\n"


def pages():
    catalog = Catalog()
    names = sorted(heat_names.WORKING & set(catalog.names()))
    return {INDEX: index(names)} | {
        FOLDER / file: service_page([catalog.get(name) for name in members])
        for file, members in groupby(names, file_of)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text)
