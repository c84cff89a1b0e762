"""Writes docs/types.md from the types' schemas: `python -m scripts.type_reference`."""

import json
import re
from itertools import groupby
from pathlib import Path

import yaml
from click.testing import CliRunner

from setpoint.cli.commands.types import types
from setpoint.model.capabilities import CustomSyntax
from setpoint.resources import heat_names
from setpoint.resources.catalog import Catalog

PAGE = Path(__file__).resolve().parents[1] / "docs/types.md"
EVIDENCE = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
INTRODUCTION = """\
# Resource types

`python -m scripts.type_reference` writes this page from the schemas. `setpoint types NAME` shows one type
with its constraints and nested properties.

Of Heat's {total} working types, {implemented} are implemented. {real} of them have run against the real
service, {sandbox} only against the sandbox, and {none} need no service.
The rest are [listed at the end](#not-implemented).

"On change" is the worst that changing the property does. Every type also has the attribute `show`.
"""
_LABELS = {
    "real": "Has run against the real service.",
    "sandbox": "Has run only against the sandbox.",
    "none": "Needs no service.",
}


def evidence(name):
    return "real" if name in EVIDENCE["real"] else "none" if name in EVIDENCE["no_service"] else "sandbox"


def family(name):
    return name.rpartition("::")[0]


def link(name):
    return f"[{name.rpartition('::')[2]}](#{name.replace(':', '').lower()})"


def by_family(names, show):
    rows = (f"| `{key}` | {', '.join(map(show, each))} |" for key, each in groupby(sorted(names), family))
    return "\n".join(["| Family | Types |", "|---|---|", *rows])


def property_row(key, entry):
    kind = f"list of {entry['items']['type']}" if entry["items"] else entry["type"]
    note = "" if entry["status"] == "supported" else " (deprecated)"
    note = f" (old name of `{entry['replaced_by']}`)" if entry["replaced_by"] else note
    note = " (unsupported by Heat)" if entry["status"] == "unsupported" else note
    default = "" if entry["default"] is None else f"`{json.dumps(entry['default'])}`"
    required = "yes" if entry["required"] else ""
    return f"| `{key}`{note} | {kind} | {required} | {default} | {entry['on_change']} |"


def section(kind):
    details = json.loads(CliRunner().invoke(types, [kind.name, "-f", "json"], catch_exceptions=False).stdout)
    summary = re.split(r"(?<=\.)\s", " ".join(type(kind).__doc__.split()))[0]
    version = f" {kind.min_version}" if kind.min_version else ""
    extension = f" with the extension `{kind.extension}`" if kind.extension else ""
    facts = [
        summary,
        "" if kind.status == "supported" else f"Heat marks it as {kind.status}.",
        f"Needs `{kind.service}`{version}{extension}." if kind.service else "",
        _LABELS[evidence(kind.name)],
        EVIDENCE["notes"].get(kind.name, ""),
    ]
    parts = [f"### {kind.name}", " ".join(filter(None, facts))]
    if rows := [property_row(key, entry) for key, entry in details["properties"].items()]:
        parts.append(
            "\n".join(["| Property | Type | Required | Default | On change |", "|---" * 5 + "|", *rows])
        )
    for title, keys in (
        ("Update policy", CustomSyntax.of(kind).update_policy),
        ("Attributes", kind.attributes),
    ):
        if keys:
            parts.append(f"{title}: {', '.join(f'`{key}`' for key in sorted(keys))}.")
    return "\n\n".join(parts)


def page():
    catalog = Catalog()
    names = sorted(heat_names.WORKING & set(catalog.names()))
    counts = {key: sum(evidence(name) == key for name in names) for key in _LABELS}
    parts = [INTRODUCTION.format(total=len(heat_names.WORKING), implemented=len(names), **counts).rstrip()]
    parts.append(by_family(names, link))
    for key, members in groupby(names, family):
        parts += [f"## {key}", *(section(catalog.get(name)) for name in members)]
    parts += [
        "## Not implemented",
        "A template that uses one of these is refused, with the type's name.\n"
        "The types that Heat itself has retired are accepted and do nothing, as in Heat.",
        by_family(heat_names.WORKING - set(names), lambda name: name.rpartition("::")[2]),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
