"""YAML in the layout that people give their templates."""

import math
from typing import Any

import yaml

from setpoint.model.values import Json

_WIDEST_IN_LINE = 100


class Call(dict[str, Json]):
    """An intrinsic function, which is written on one line."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


def _list(dumper: _Dumper, items: list[Json]) -> yaml.Node:
    is_plain = all(isinstance(each, Call) or not isinstance(each, dict | list) for each in items)
    in_line = is_plain and len(repr(items)) < _WIDEST_IN_LINE
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, in_line)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)
_Dumper.add_representer(
    Call, lambda dumper, call: dumper.represent_mapping("tag:yaml.org,2002:map", call, True)
)


def as_yaml(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
