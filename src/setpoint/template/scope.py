"""The names that one stack's expressions can use."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urljoin

from setpoint.model.definitions import StackIdentity
from setpoint.model.groups import Facts
from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.values import Json, Unknown, Value, reveal
from setpoint.template import limits
from setpoint.template.compiled import Template
from setpoint.template.documents import NOT_READ
from setpoint.template.expressions import PLACEHOLDERS, Call, Expression, evaluate
from setpoint.template.library import Library
from setpoint.template.limits import LimitExceeded
from setpoint.template.pseudo_parameters import pseudo_parameter
from setpoint.template.values import (
    Measurement,
    Refusal,
    TooMuch,
    conceal,
    kind_name,
    measure,
    opened,
    quoted,
)


@dataclass(slots=True)
class StackScope:
    library: Library
    template: Template
    identity: StackIdentity
    parents: tuple[Position, ...]
    values: Mapping[str, Value]
    parent: Mapping[str, Value] | None = None
    """The fields of the parent resource, for `resource_facade`."""
    switched_off: set[str] = field(default_factory=set)
    made: Measurement | None = None
    files_read: frozenset[str] = frozenset()
    is_repeatable: bool = True
    _conditions: dict[str, Value] = field(default_factory=dict)
    _deciding: tuple[str, ...] = ()

    @property
    def mappings(self) -> Json:
        return self.template.mappings

    def parameter(self, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        if name in self.template.pseudo_parameters:
            override = self.library.environment.defaults.get(name)
            return str(override.value) if override else pseudo_parameter(name, self.identity)
        close = did_you_mean(name, [*self.values, *self.template.pseudo_parameters, *self.template.resources])
        if name in self.template.resources:
            close = "That is a resource: use get_resource."
        raise Refusal("there is no such parameter", quoted(name), close, ("no parameter", name))

    def require_resource(self, name: Value) -> None:
        if not isinstance(name, str):
            raise Refusal(f"the name of a resource must be text, not {kind_name(name)}")
        if name in self.switched_off:
            hint = "Put the reference in an 'if' with the same condition."
            raise Refusal("the resource does not exist, because its condition is false", quoted(name), hint)
        if name not in self.template.resources:
            close = did_you_mean(name, self.template.resources)
            if name in self.values:
                close = "That is a parameter: use get_param."
            raise Refusal("there is no such resource", quoted(name), close, ("no resource", name))

    def file(self, url: str) -> str:
        asked = url
        if url not in self.library.bundle.files:
            with contextlib.suppress(ValueError):
                url = urljoin(self.template.url, url)
        if asked not in self.files_read:
            self.files_read |= {asked, url}
        if url not in self.library.bundle.files:
            hint = "Only a name that is written out is read; a function cannot give it."
            raise Refusal(f"the file {NOT_READ}", quoted(url), hint)
        return self.library.bundle.files[url]

    def facade(self, key: str) -> Value:
        if self.parent is None:
            raise Refusal("only a nested template has a parent resource")
        return self.parent[key]

    def condition(self, name: Value) -> Value:
        """True, false or unknown, perhaps as a secret, for a condition's name or for such a value itself."""
        given, secret = opened(name)
        if given is None or isinstance(given, bool | Unknown):
            return True if given is None else name
        conditions = self.template.conditions
        if not isinstance(given, str):
            raise Refusal(f"a condition must be a name, true or false, not {kind_name(given)}")
        if given not in conditions:
            close = None if secret else did_you_mean(given, conditions)
            raise Refusal("there is no such condition", quoted(name), close)
        if given not in self._conditions:
            self._conditions[given] = self._decide(given)
        return conceal(self._conditions[given], secret)

    def _decide(self, name: str) -> Value:
        expression, at = self.template.conditions[name]
        if name in self._deciding:
            raise self.error(f"The condition '{name}' depends on itself", at)
        if len(self._deciding) >= limits.CHAIN:
            raise TooMuch(f"conditions name one another beyond the limit of {limits.CHAIN} steps")
        outer, self._deciding = self._deciding, (*self._deciding, name)
        try:
            value = evaluate(expression, self, PLACEHOLDERS)
        except RecursionError:
            raise TooMuch("conditions and their functions are nested beyond Python's limit") from None
        finally:
            self._deciding = outer
        if not isinstance(expression, bool | Call) or not isinstance(reveal(value), bool | Unknown):
            raise self.error(f"The condition '{name}' must be true or false, not {kind_name(value)}", at)
        return value

    def holds(self, condition: Expression, at: Position) -> Value:
        """Whether the `condition` of a resource or an output is true, false or unknown."""
        if condition is None:
            return True
        try:
            return reveal(self.condition(evaluate(condition, self, PLACEHOLDERS)))
        except Refusal as refusal:
            raise self.refused(refusal, at) from None

    def value(self, expression: Expression, facts: Facts, at: Position) -> Value:
        """A whole field, evaluated and within the limits."""
        value = evaluate(expression, self, facts)
        try:
            measure(value)
        except Refusal as refusal:
            raise self.refused(refusal, at) from None
        return value

    def error(self, message: str, at: Position, suggestion: str | None = None) -> InvalidInput:
        return InvalidInput(Problem(message, at, suggestion, self.parents))

    def refused(self, refusal: Refusal, at: Position) -> InvalidInput:
        message, suggestion = refusal.wording(False)
        problem = Problem(message[0].upper() + message[1:], at, suggestion, self.parents, code=refusal.code)
        return LimitExceeded(problem) if isinstance(refusal, TooMuch) else InvalidInput(problem)
