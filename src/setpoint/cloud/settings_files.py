"""Reads clouds.yaml, secure.yaml and clouds-public.yaml, and finds the line of a mistake in them.

No message quotes a value or a parser's words, since either could be a password.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from setpoint.model.problems import InvalidInput, Problem

_QUOTING = "Indent with spaces, and put a value that has punctuation in single quotes."


@dataclass(frozen=True, repr=False)
class SettingsFile:
    path: str
    content: bytes
    data: Any

    def line_of(self, keys: Sequence[str]) -> int | None:
        """The line of a nested key, if the file has it."""
        line = 1
        with suppress(yaml.YAMLError):  # Not all JSON is YAML.
            node = yaml.compose(self.content, yaml.SafeLoader)
            for key in keys:
                pairs = node.value if isinstance(node, yaml.MappingNode) else []
                named = [
                    pair for pair in pairs if str(pair[0].value).replace("-", "_") == key.replace("-", "_")
                ]
                if not named:
                    return None
                line, node = named[-1][0].start_mark.line + 1, named[-1][1]
        return line

    def check_maps(self, *keys: str) -> None:
        """Refuse the file unless it is a map, and so is each of these nested keys that it has."""
        value = self.data
        for depth in range(len(keys) + 1):
            if not isinstance(value, dict):
                what = f"'{keys[depth - 1]}'" if depth else "the file"
                where = locate([self], keys[:depth])
                raise InvalidInput(f"{where}{what} must be a map of settings, each as 'name: value'")
            value = value.get(keys[depth], {}) if depth < len(keys) else None


def read_first(paths: Iterable[str]) -> SettingsFile | None:
    """The first of these files that can be read.

    One that cannot be parsed is refused. The SDK would go on to the next, which may mean another cloud.
    """
    for path in paths:
        try:
            content = Path(path).read_bytes()
        except OSError:
            continue
        return SettingsFile(path, content, _parse(path, content))
    return None


def locate(files: Iterable[SettingsFile], *candidates: Sequence[str]) -> str:
    """The start of a message about the first of these nested keys that a file has. Empty if none has."""
    places = ((file, file.line_of(keys)) for keys in candidates for file in files)
    return next((f"{file.path}, line {line}: " for file, line in places if line), "")


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, ValueError):
            # A value such as 2024-13-01 fails with no position.
            raise yaml.MarkedYAMLError(problem_mark=node.start_mark) from None


def _parse(path: str, content: bytes) -> Any:
    line, advice = None, _QUOTING
    try:
        return json.loads(content) if path.endswith(".json") else yaml.load(content, _Loader)
    except json.JSONDecodeError as error:
        line, advice = error.lineno, "It must be JSON."
    except yaml.MarkedYAMLError as error:
        # A scanner notices an open quote or a key with no colon only further down.
        is_scanning = isinstance(error, yaml.scanner.ScannerError)
        mark = (error.context_mark if is_scanning else None) or error.problem_mark
        line = mark.line + 1 if mark else None
        # One that stands for the space after a colon is noticed only on the next line.
        for number, text in enumerate(content.splitlines()[:line], 1):
            if number + 1 >= (line or 0) and ":\N{NO-BREAK SPACE}".encode() in text:
                line, advice = number, "It has a no-break space after the colon. Type a plain one."
    except (yaml.reader.ReaderError, UnicodeDecodeError) as error:
        at = error.start if isinstance(error, UnicodeDecodeError) else error.position
        line, advice = content.count(b"\n", 0, at) + 1, "Save it as UTF-8 text, with no control characters."
    except RecursionError:
        advice = "It is nested too deeply."
    raise InvalidInput(
        Problem(f"{path} cannot be parsed" + (f" at line {line}" if line else ""), None, advice)
    )
