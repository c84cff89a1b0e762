"""What Heat was given for a stack, as a `Bundle`."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from setpoint.engine.operations.importing.heat import Stack
from setpoint.model.bundle import ENVIRONMENT, TEMPLATE, Bundle
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import MASK, Json, leaves
from setpoint.template.collect import collect_over

_SECTIONS = ("parameters", "parameter_defaults")
_NAMING = frozenset({"OS::stack_name", "AWS::StackName", "AWS::StackId"})


@dataclass(frozen=True)
class Source:
    """A stack as Heat has it. Parameters come from `environment`, since `shown` has them only as text."""

    stack: Stack
    shown: Json
    template: Json
    environment: Json
    files: Mapping[str, str]

    @property
    def hidden(self) -> list[str]:
        """The parameters whose values Heat masks. One that was left to its default is not among them."""
        return sorted({name for name, value in self._values() if value == MASK})

    @property
    def uses_its_name(self) -> bool:
        return not _NAMING.isdisjoint(leaves(self.template))

    def check_given(self, given: Mapping[str, Json]) -> None:
        """Refuse given values that differ from those that Heat shows, since an import changes nothing."""
        shown = [*self._values(), *(self.shown.get("parameters") or {}).items()]
        for name in given.keys() - set(self.hidden):
            values = [value for each, value in shown if each == name]
            if not values:
                hint = did_you_mean(name, (each for each, _ in shown))
                raise InvalidInput(Problem(f"Heat's stack has no parameter {name!r}.", suggestion=hint))
            if not any(given[name] in (value, str(value)) for value in values):
                advice = "Leave it out, and change it with `up --existing` afterwards."
                message = f"The parameter {name!r} keeps the value that it has in Heat."
                raise InvalidInput(Problem(message, suggestion=advice))

    def bundle(self, given: Mapping[str, Json]) -> Bundle:
        """The stack's bundle. `given` has the values of the hidden parameters."""
        self.check_given(given)
        if missing := [name for name in self.hidden if name not in given]:
            raise InvalidInput(*map(_withheld, missing))
        environment = dict(self.environment)
        for section in _SECTIONS:
            values = (self.environment.get(section) or {}).items()
            environment[section] = {name: given[name] if value == MASK else value for name, value in values}
        return bundle_from(self.template, environment, self.files)

    def _values(self) -> list[tuple[str, Json]]:
        return [item for section in _SECTIONS for item in (self.environment.get(section) or {}).items()]


def bundle_from(template: Json, environment: Mapping[str, Json], files: Mapping[str, Json]) -> Bundle:
    """The bundle for a template, an environment and files in the forms that Heat keeps."""
    kept = {section: environment.get(section) or {} for section in _SECTIONS}
    # Heat registers each template that it has met under its own URL, and never takes one out.
    registry = (environment.get("resource_registry") or {}).items()
    kept["resource_registry"] = {key: value for key, value in registry if key != value}
    if sinks := environment.get("event_sinks"):
        kept["event_sinks"] = sinks
    texts = {url: _text(each) for url, each in {**files, TEMPLATE: template, ENVIRONMENT: kept}.items()}
    # As `--existing` will read it. That leaves out the files which nothing names any more.
    return collect_over(Bundle(TEMPLATE, texts, [ENVIRONMENT]), None, (), {}, _absent)


async def read_source(stack: Stack) -> Source:
    shown, template, environment, sent = await asyncio.gather(
        stack.show(), stack.part("template"), stack.part("environment"), stack.part("files")
    )
    files = {url: _text(content) for url, content in sent.items()}
    for _, resource in stack.walk():
        # Take a template that Heat fetched by URL from Heat, since the URL may give another by now.
        url = resource.row["resource_type"]
        if resource.nested and url.startswith(("http://", "https://")) and url not in files:
            files[url] = _text(await resource.nested.part("template"))
    source = Source(stack, shown, template, environment, files)
    if source.hidden and (exported := await stack.export()):
        return replace(source, environment=exported["environment"])
    return source


def _text(content: Json) -> str:
    return content if isinstance(content, str) else json.dumps(content, indent=2)


def _withheld(name: str) -> Problem:
    advice = f"Give it with --parameter {name}=VALUE or --parameter-file {name}=FILE."
    return Problem(f"Heat does not reveal the hidden parameter {name!r}.", suggestion=advice)


def _absent(url: str) -> bytes:
    raise InvalidInput("Heat does not have this file")
