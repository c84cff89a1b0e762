"""Checks of a file's structure that note each problem and carry on."""

from collections.abc import Collection

from setpoint.model.problems import Position, Problem, did_you_mean
from setpoint.template.source import Map
from setpoint.template.values import kind_name, shown_name


class Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def report(
        self,
        message: str,
        position: Position | None,
        suggestion: str | None = None,
        *,
        warning: bool = False,
        code: tuple[str, ...] = (),
    ) -> None:
        self.problems.append(Problem(message, position, suggestion, warning=warning, code=code))

    def section(self, parent: Map, key: str) -> Map:
        """The map under `key`. It is empty if there is none."""
        value = parent.get(key)
        if isinstance(value, Map):
            return value
        if value:
            self.report(f"'{key}' must be a map, not {kind_name(value)}", parent.at(key))
        return Map(parent.file)

    def entry(self, parent: Map, key: str, what: str) -> Map | None:
        value = parent[key]
        if isinstance(value, Map):
            return value
        hint = "Indent its contents further than its name." if value is None else None
        self.report(f"The {what} '{key}' must be a map, not {kind_name(value)}", parent.key_at(key), hint)
        return None

    def only(
        self,
        node: Map,
        keys: Collection[str],
        what: str,
        later: Collection[str] = (),
        *,
        warning: bool = False,
    ) -> None:
        """Report each key that is not among `keys`. `later` are keys that a newer template version has."""
        for key in node:
            if key in keys:
                continue
            if key in later:
                hint = "It needs a newer heat_template_version."
            else:
                hint = did_you_mean(key, keys) or f"There are: {', '.join(sorted(keys))}."
            message, code = f"Unknown {what} '{shown_name(key)}'", (f"unknown {what}", str(key))
            self.report(message, node.key_at(key), hint, warning=warning, code=code)
