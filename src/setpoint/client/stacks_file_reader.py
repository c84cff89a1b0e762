"""Reads a stacks file, and reports all that is wrong with it, each with its place."""

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from setpoint.client.declared_moves import resolve_moves
from setpoint.client.inputs import read_text, to_url
from setpoint.client.stacks_file import Input, StackEntry, StacksFile
from setpoint.engine.state.names import check_stack_name
from setpoint.model.declarations import Move
from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.values import Json
from setpoint.template.parsing import parse
from setpoint.template.reading import Reader
from setpoint.template.source import Map, Seq, plain
from setpoint.template.values import kind_name

KEYS = (
    "template",
    "environments",
    "cloud",
    "parameters",
    "inputs",
    "protect",
    "moved",
    "adopt",
    "ignore_drift",
)
_TEMPLATE_KEYS = {"heat_template_version", "AWSTemplateFormatVersion", "HeatTemplateFormatVersion"}
_MOST_STACKS = 1000
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def read_stacks_file(path: Path, *, was_named: bool) -> StacksFile | None:
    """None for a template that happens to have the default name."""
    url = to_url(str(path))
    try:
        text = read_text(url)
    except InvalidInput as error:
        [problem] = error.problems
        raise InvalidInput(
            replace(problem, message=f"Cannot read the stacks file {path}: {problem.message}")
        ) from None
    parsed = parse(url, text)
    data = parsed.data
    if isinstance(data, Map) and _TEMPLATE_KEYS & data.keys() and not was_named:
        return None
    if not isinstance(data, Map) or not isinstance(data.get("stacks"), Map) or not data["stacks"]:
        hint = did_you_mean("stacks", data) if isinstance(data, Map) and "stacks" not in data else None
        message = "A stacks file needs a map under 'stacks', with an entry for each stack"
        raise InvalidInput(Problem(message, Position(url), hint and "Check the spelling of its first key."))
    reader = _Reader(path.absolute().parent)
    # A key that is written twice would silently drop a stack or a protection.
    reader.problems += [
        replace(each, warning=False) for each in parsed.warnings if each.code[:1] == ("repeated key",)
    ]
    reader.only(data, ["stacks"], "key")
    for name in data["stacks"]:
        reader.read(data["stacks"], name)
    order = reader.in_order()
    moves = resolve_moves(reader.moves, reader.stacks, reader)
    if reader.problems:
        raise InvalidInput(*dict.fromkeys(reader.problems))
    return StacksFile(path, {name: reader.stacks[name] for name in order}, moves)


class _Reader(Reader):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.stacks: dict[str, StackEntry] = {}
        self.moves: list[tuple[Move, Position]] = []

    def read(self, section: Map, name: str) -> None:
        if (node := self.entry(section, name, "stack")) is None:
            return None
        self.only(node, [*KEYS, "each"], "key")
        if "each" not in node:
            return self._add(name, section.key_at(name), [node])
        if not (variants := self.section(node, "each")):
            self.report("'each' must be a map with an entry for each stack", node.key_at("each"))
        for suffix, own in variants.items():
            if (own := Map(node.file) if own is None else self.entry(variants, suffix, "stack")) is not None:
                self.only(own, KEYS, "key")
                self._add(f"{name}-{suffix}", variants.key_at(suffix), [node, own])
        return None

    def _add(self, name: str, at: Position, layers: list[Map]) -> None:
        if len(self.stacks) >= _MOST_STACKS:
            raise InvalidInput(Problem(f"The file is over the limit of {_MOST_STACKS:,} stacks", at))
        try:
            check_stack_name(name)
        except InvalidInput as error:
            self.report(str(error), at, error.problems[0].suggestion)
        if name in self.stacks:
            self.report(f"There is a stack named {name} already", at)
        entry = StackEntry(name, at)
        for node in layers:
            entry = self._overlaid(entry, node)
        if not any("template" in node for node in layers):
            self.report(f"Stack {name} has no template", at)
        self.stacks[name] = entry

    def _overlaid(self, entry: StackEntry, node: Map) -> StackEntry:
        """The entry with these settings over it. Lists are joined, and maps merged."""
        parameters, inputs = self.section(node, "parameters"), self.section(node, "inputs")
        for name in parameters.keys() & inputs.keys():
            self.report(f"'{name}' is both a parameter and an input", inputs.key_at(name))
        given = {name: found for name in inputs if (found := self._input(inputs, name))}
        adopt, ignored, moved = (self.section(node, key) for key in ("adopt", "ignore_drift", "moved"))
        for old in moved:
            source, colon, path = str(old).rpartition(":")
            if new := self._text(moved, old):
                move = Move(
                    source if colon else entry.name,
                    self._path(path, moved.key_at(old)),
                    entry.name,
                    self._path(new, moved.at(old)),
                )
                self.moves.append((move, moved.key_at(old)))
        protects = (
            [""]
            if node.get("protect") is True
            else [self._path(*each) for each in self._texts(node, "protect")]
        )
        template = self._text(node, "template")
        return replace(
            entry,
            template=self._url(template) if template else entry.template,
            environments=[
                *entry.environments,
                *(self._url(name) for name, _ in self._texts(node, "environments")),
            ],
            cloud=self._text(node, "cloud") or entry.cloud,
            parameters={
                name: value
                for name, value in {**entry.parameters, **plain(parameters)}.items()
                if name not in inputs
            },
            inputs={name: each for name, each in {**entry.inputs, **given}.items() if name not in parameters},
            positions={
                **entry.positions,
                **{name: each.key_at(name) for each in (parameters, inputs) for name in each},
            },
            protects=sorted({*entry.protects, *protects}),
            adoptions={
                **entry.adoptions,
                **{self._path(path, adopt.key_at(path)): self._text(adopt, path) for path in adopt},
            },
            ignored_drift={
                **entry.ignored_drift,
                **{str(path): [key for key, _ in self._texts(ignored, path)] for path in ignored},
            },
        )

    def _input(self, inputs: Map, name: str) -> Input | None:
        node, at = inputs[name], inputs.at(name)
        if isinstance(node, Map) and len(node) == 1:
            self.only(node, ("output", "env", "file"), "source")
            match next(iter(node.items())):
                case "output", [str(stack), str(output)]:
                    return Input("output", stack, at, output)
                case "env", str(variable) if _VARIABLE.fullmatch(variable):
                    return Input("env", variable, at)
                case "file", str(file) if file:
                    return Input("file", self._url(file), at)
                case key, _ if key not in ("output", "env", "file"):
                    return None
        # The value is not quoted: it may be the secret itself.
        forms = (
            "Write {output: [STACK, NAME]}, {env: NAME} or {file: PATH}. A plain value goes under parameters."
        )
        self.report(f"The input '{name}' does not say where its value comes from", at, forms)
        return None

    def _text(self, node: Map, key: str) -> str:
        value: Json = node.get(key)
        if key in node and not (isinstance(value, str) and value):
            self.report(
                f"'{key}' must be text, not {kind_name(value)}",
                node.at(key),
                None if value is None else "Put it in quotes.",
            )
            return ""
        return str(value or "")

    def _texts(self, node: Map, key: str) -> Iterator[tuple[str, Position]]:
        if key not in node or (key == "protect" and node[key] is False):
            return
        if not isinstance(items := node[key], Seq):
            either = "true or " * (key == "protect")
            self.report(
                f"'{key}' must be {either}a list, not {kind_name(items)}",
                node.at(key),
                "Put it in [brackets].",
            )
            return
        for index, item in enumerate(items):
            if isinstance(item, str) and item:
                yield item, items.at(index)
            else:
                self.report(f"An item of '{key}' must be text, not {kind_name(item)}", items.at(index))

    def _path(self, text: str, at: Position) -> str:
        if "" in str(text).split("/"):
            self.report(
                f"'{text}' is not the path of a resource",
                at,
                "Write it as `setpoint resources` does, such as db/data.",
            )
        return str(text)

    def _url(self, name: str) -> str:
        """A file's name is relative to the stacks file."""
        return name if "://" in name else to_url(str(self._folder / name))

    def in_order(self) -> list[str]:
        for entry in self.stacks.values():
            for each in entry.inputs.values():
                if each.kind == "output" and each.source not in self.stacks:
                    self.report(
                        f"The file has no stack '{each.source}'",
                        each.position,
                        did_you_mean(each.source, self.stacks),
                    )
        edges = {name: sorted(entry.needs & self.stacks.keys()) for name, entry in self.stacks.items()}
        try:
            return list(TopologicalSorter(edges).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            at = next(
                each.position for each in self.stacks[cycle[0]].inputs.values() if each.source == cycle[1]
            )
            self.report(f"The stacks need each other's outputs in a cycle: {' -> '.join(cycle)}", at)
            return []
