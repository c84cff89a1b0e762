"""Expressions are plain data in which some nodes are a `Call`. This compiles and evaluates them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from setpoint.model.groups import Facts
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json, Unknown, Value, displayable, is_known, reveal
from setpoint.template import limits
from setpoint.template.limits import LimitExceeded
from setpoint.template.source import Map
from setpoint.template.values import (
    Measurement,
    Refusal,
    TooMuch,
    check_size,
    conceal,
    derive,
    measure,
    partly_concealed,
)

Expression: TypeAlias = Any

OMITTED: Any = object()
"""What a two-argument `if` gives when false: the enclosing map or list loses that item."""


class Scope(Protocol):
    """What expressions can learn of the stack that they stand in."""

    made: Measurement | None
    """All that functions have made for the expression that is being evaluated."""
    is_repeatable: bool
    """False once a function has used the clock or chance."""

    @property
    def parents(self) -> tuple[Position, ...]: ...
    @property
    def mappings(self) -> Json: ...

    def parameter(self, name: str) -> Value: ...
    def condition(self, name: Value) -> Value: ...
    def require_resource(self, name: Value) -> None: ...
    def file(self, url: str) -> str: ...
    def facade(self, key: str) -> Value: ...


@dataclass(frozen=True)
class Function:
    """The checks see compiled arguments, and raise `Refusal`.

    Heat applies `shape` even to a resource that is switched off, and `check` only to what is used.
    """

    evaluate: Callable[["Call", Scope, Facts], Value]
    shape: Callable[[Expression], None] | None = None
    check: Callable[[Expression], None] | None = None
    branches: bool = False
    """Its first argument is a condition, which picks one of the others."""


@dataclass(slots=True, eq=False)
class Call:
    name: str
    function: Function
    args: Expression
    position: Position
    inner: Sequence["Call"] = ()
    """The outermost calls among the arguments."""
    fault: Refusal | None = None
    """Why `shape` refused the arguments."""

    def error(self, refusal: Refusal, scope: Scope, secret: bool = False) -> InvalidInput:
        message, suggestion = refusal.wording(secret)
        code = () if secret else refusal.code
        problem = Problem(f"{self.name}: {message}", self.position, suggestion, scope.parents, code=code)
        return LimitExceeded(problem) if isinstance(refusal, TooMuch) else InvalidInput(problem)


@dataclass
class Compiler:
    functions: Mapping[str, Function]
    condition_functions: Mapping[str, Function]
    used: set[str] = field(default_factory=set)
    lookalikes: list[tuple[str, Position]] = field(default_factory=list)
    """Maps of one key that is a function elsewhere, but plain data in this version."""
    elsewhere: frozenset[str] = frozenset()

    def compile(self, node: Json, *, condition: bool = False) -> Expression:
        if isinstance(node, list):
            return [self.compile(item, condition=condition) for item in node]
        if not isinstance(node, Map):
            return node
        if len(node) == 1:
            (name,) = node
            function = (self.condition_functions if condition else self.functions).get(name)
            if function is not None:
                return self._call(name, function, node, condition)
            if name in self.elsewhere:
                self.lookalikes.append((name, node.key_at(name)))
        return {key: self.compile(item, condition=condition) for key, item in node.items()}

    def _call(self, name: str, function: Function, node: Map, condition: bool) -> Call:
        self.used.add(name)
        raw = node[name]
        if function.branches and isinstance(raw, list):
            args = [self.compile(item, condition=index == 0) for index, item in enumerate(raw)]
        else:
            args = self.compile(raw, condition=condition)
        call = Call(name, function, args, node.key_at(name), outermost(args))
        if function.shape:
            try:
                function.shape(args)
            except Refusal as refusal:
                call.fault = refusal.with_traceback(None)
        return call


def outermost(expression: Expression) -> tuple[Call, ...]:
    if isinstance(expression, Call):
        return (expression,)
    if isinstance(expression, dict | list):
        items = expression.values() if isinstance(expression, dict) else expression
        return tuple(call for item in items if not isinstance(item, str) for call in outermost(item))
    return ()


def evaluate(expression: Expression, scope: Scope, facts: Facts) -> Value:
    value = evaluate_item(expression, scope, facts)
    return None if value is OMITTED else value


def evaluate_item(expression: Expression, scope: Scope, facts: Facts) -> Value:
    """The value, or `OMITTED`."""
    kind = type(expression)
    if scope.made is None and kind in (Call, dict, list):
        scope.made = Measurement()
        try:
            return evaluate_item(expression, scope, facts)
        finally:
            scope.made = None
    if kind is Call:
        limits.check_time()
        try:
            if expression.fault:
                raise expression.error(expression.fault, scope)
            return expression.function.evaluate(expression, scope, facts)
        except Refusal as refusal:
            raise expression.error(refusal, scope) from None
    if kind is dict:
        pairs = ((key, evaluate_item(item, scope, facts)) for key, item in expression.items())
        return {key: value for key, value in pairs if value is not OMITTED}
    if kind is list:
        return [value for item in expression if (value := evaluate_item(item, scope, facts)) is not OMITTED]
    return expression


class Undecided(Exception):
    """A function that takes partly unknown arguments needs one of the unknown parts."""


def decided(value: Value) -> Value:
    if isinstance(value, Unknown):
        raise Undecided
    return value


def on_values(
    apply: Callable[..., Value],
    returns: str = "any",
    *,
    partial: bool = False,
    fixed: bool = False,
    scoped: bool = False,
    verbatim: bool = False,
) -> Callable[[Call, Scope, Facts], Value]:
    """Make a function of plain values into one that passes unknowns and secrets on.

    With `partial` it is given unknowns too. With `fixed` each argument has its own place, so an omitted one
    is null. With `scoped` it is also given the scope. With `verbatim` it only puts its arguments
    together, so that what was not secret in them may be shown.
    """

    def run(call: Call, scope: Scope, facts: Facts) -> Value:
        args: Value
        if fixed and isinstance(call.args, list):
            args = [evaluate(item, scope, facts) for item in call.args]
        elif fixed and isinstance(call.args, dict):
            args = {key: evaluate(item, scope, facts) for key, item in call.args.items()}
        else:
            args = evaluate(call.args, scope, facts)
        found = measure(args)
        given, args = args, reveal(args) if found.secret else args
        try:
            if found.unknown and not partial:
                raise Undecided
            result = apply(args, scope) if scoped else apply(args)
            _count(result, scope.made or Measurement())
        except Undecided:
            result = derive(call.name, args, returns)
        except Refusal as refusal:
            raise call.error(refusal, scope, found.secret) from None
        if verbatim and found.secret and is_known(result):
            with suppress(Refusal):  # A whole list or map is secret.
                return partly_concealed(result, apply(displayable(given)), given)
        return conceal(result, found.secret)

    return run


def _count(result: Value, made: Measurement) -> None:
    """Results that are each within the limits must be so together, since they are held together."""
    found = Measurement(1, len(result)) if isinstance(result, str) else measure(result)
    made.values += found.values
    made.characters += found.characters
    check_size(values=made.values, characters=made.characters)


class Placeholders:
    """The facts before anything exists."""

    def reference(self, resource: str) -> Value:
        return Unknown(resource)

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        return Unknown(resource, name, str(list(path)) if path else "")

    def attributes(self, resource: str) -> Value:
        return Unknown(resource, "attributes")

    def availability_zones(self) -> Value:
        return Unknown("the cloud", "availability zones")


PLACEHOLDERS = Placeholders()


def choice(call: Call, scope: Scope) -> Value:
    """The condition of a call that `branches`: true, false or unknown, and perhaps secret."""
    return scope.condition(evaluate(call.args[0], scope, PLACEHOLDERS))


def live_calls(calls: Sequence[Call], scope: Scope, certain: bool = True) -> Iterator[tuple[Call, bool]]:
    """Each call outside the branches not taken, and whether it is certain to be evaluated."""
    for call in calls:
        yield call, certain
        if not call.function.branches:
            if call.inner:
                yield from live_calls(call.inner, scope, certain)
        elif not call.fault:
            try:
                taken = reveal(choice(call, scope))
            except LimitExceeded:
                raise
            except (InvalidInput, Refusal):
                continue  # evaluating the call reports it
            if isinstance(taken, Unknown):
                yield from live_calls(outermost(call.args[1:]), scope, False)
            else:
                yield from live_calls(outermost(call.args[1:2] if taken else call.args[2:]), scope, certain)
