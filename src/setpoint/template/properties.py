"""Heat's rules for properties: old spellings, defaults, coercion and constraints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.problems import did_you_mean
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Custom, Property, Schema
from setpoint.model.values import Secret, Unknown, Value, has_secret, reveal
from setpoint.template.constraints import check_constraint
from setpoint.template.source import plain
from setpoint.template.values import (
    Refusal,
    TooMuch,
    conceal,
    concealed_like,
    expected_kind,
    is_reference,
    kind_name,
    opened,
    quoted,
    scrub,
    shown_name,
    to_number,
)

Path: TypeAlias = tuple[str | int, ...]

_EMPTY: dict[str, Value] = {"string": "", "integer": 0, "number": 0, "boolean": False, "list": [], "map": {}}
_KIND_NAMES = {"string": "text", "list": "a list", "map": "a map"}


class Fault(Enum):
    """What kind of thing is wrong. Heat finds some kinds before it starts, and others only on the way."""

    NAME = auto()
    TYPE = auto()
    CONSTRAINT = auto()
    FORMAT = auto()
    """A custom constraint."""
    RULE = auto()
    LIMIT = auto()


@dataclass(frozen=True)
class Finding:
    fault: Fault
    message: str
    path: Path = ()
    suggestion: str | None = None
    at_key: bool = False
    code: tuple[str, ...] = ()


@dataclass(frozen=True)
class Name:
    """The name of a cloud object, given where the schema says `refers_to`."""

    kind: str
    text: str
    path: Path
    secret: bool


@dataclass
class Checked:
    """Values that were refused are `Unknown`, so that one mistake causes one finding."""

    values: dict[str, Value] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    ignored: list[Finding] = field(default_factory=list)
    """Values that are accepted and have no effect."""


NO_EFFECT = "no effect"
MISSING = "missing property"
REFUSED = Unknown("a refused value", "value")


def dotted(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def check_properties(kind: ResourceType, given: dict[str, Value], description: str = "") -> Checked:
    if kind.accepts_anything:
        return Checked(given)
    checked = check_schema(kind.properties, _translated(kind, given))
    described = kind.properties.get("description")
    if description and described and described.updatable and checked.values.get("description") is None:
        checked.values["description"] = description
    # A missing property counts as unknown, so the rules about the others still apply.
    faults = {finding.fault for finding in checked.findings if finding.code[:1] != (MISSING,)}
    if not faults & {Fault.NAME, Fault.TYPE, Fault.LIMIT}:
        for objection in kind.check(reveal(checked.values)):
            message = scrub(objection.message, checked.values)
            checked.findings.append(Finding(Fault.RULE, message, objection.path))
    return checked


def check_schema(schema: Schema, given: dict[str, Value], noun: str = "property") -> Checked:
    checker = Checker(noun)
    checker.result.values = checker.fields(schema, given, (), False)
    return checker.result


def _translated(kind: ResourceType, given: dict[str, Value]) -> dict[str, Value]:
    """A type sees no wrappers, so what it rewrites is secret if anything that it rewrote was."""
    if type(CustomSyntax.of(kind)).translate is CustomSyntax.translate:
        return given
    before, after = reveal(given), CustomSyntax.of(kind).translate(reveal(given))
    same = {key for key in after if key in before and repr(before[key]) == repr(after[key])}
    secret = any(has_secret(value) for key, value in given.items() if key not in same)
    return {key: given[key] if key in same else conceal(value, secret) for key, value in after.items()}


def _is_ignored(rule: Property, key: str, values: dict[str, Value]) -> bool:
    """Whether to warn that a property has no effect: only if it is neither empty nor its default."""
    chosen = values[key] is not REFUSED and values[key] not in (rule.default, None, "", [], {})
    return chosen and (rule.no_effect_if is None or bool(rule.no_effect_if(values)))


def _has_no_items(rule: Property) -> bool:
    return rule.items is not None and not rule.items.implemented


class Checker:
    def __init__(self, noun: str) -> None:
        self.noun, self.result = noun, Checked()

    def fields(self, schema: Schema, given: dict[str, Value], path: Path, secret: bool) -> dict[str, Value]:
        wrong = list(self._wrong_keys(schema, given, path, secret))
        self.result.findings += wrong
        misspelt = {finding.suggestion for finding in wrong if finding.fault is Fault.NAME}
        written = self._spellings(schema, given, path)
        values = {}
        for key, rule in schema.items():
            if rule.moves_to:
                continue
            source = written.get(key, key)
            if source in given or rule.default is not None:
                values[key] = self.value(rule, given.get(source), (*path, source), secret)
            elif rule.required:
                if not misspelt or did_you_mean(key, [key]) not in misspelt:
                    self.missing(key, path)
                values[key] = REFUSED
            else:
                values[key] = None
        for key, rule in schema.items():
            if rule.no_effect and key in values and _is_ignored(rule, key, reveal(values)):
                where = (*path, written.get(key, key))
                message = f"The {self.noun} '{dotted(where)}' has no effect: {rule.no_effect}"
                hint = None if rule.required else "Remove it."
                self.result.ignored.append(Finding(Fault.RULE, message, where, hint, True, (NO_EFFECT,)))
        return values

    def missing(self, key: str, path: Path) -> None:
        message = f"The required {self.noun} '{dotted((*path, key))}' is missing"
        self.result.findings.append(Finding(Fault.TYPE, message, path, code=(MISSING, key)))

    def _wrong_keys(
        self, schema: Schema, given: dict[str, Value], path: Path, secret: bool
    ) -> Iterator[Finding]:
        fault = Fault.CONSTRAINT if path else Fault.NAME
        for key in given:
            where = (*path, str(key))
            if key not in schema and secret:
                yield Finding(fault, f"The {self.noun} '{dotted(path)}' has an unknown key", path)
            elif key not in schema:
                current = [name for name, rule in schema.items() if rule.status != "hidden"]
                close = did_you_mean(key, current) or (
                    f"There are: {', '.join(current)}." if current else None
                )
                yield Finding(
                    fault,
                    f"Unknown {self.noun} '{dotted((*path, shown_name(str(key))))}'",
                    where,
                    close,
                    at_key=True,
                )
            elif not schema[key].implemented or (reveal(given[key]) and _has_no_items(schema[key])):
                message = f"The {self.noun} '{dotted(where)}' is not implemented, here or in Heat"
                yield Finding(fault, message, where, "Remove it.", at_key=True)

    def _spellings(self, schema: Schema, given: dict[str, Value], path: Path) -> dict[str, str]:
        """The old key under which a property's value is written, for those that have one."""
        written: dict[str, str] = {}
        for old, value in given.items():
            new = schema[old].moves_to if old in schema else None
            if new is None or reveal(value) is None:
                continue
            while further := schema[new].moves_to:
                new = further
            rival = written.get(new, new)
            values = reveal(value), reveal(given.get(rival))
            # An attribute may yet turn out to be empty.
            if all(v and (not isinstance(v, Unknown) or is_reference(v)) for v in values):
                message = f"'{old}' is an old spelling of '{new}', and only one of them may be given"
                self.result.findings.append(Finding(Fault.TYPE, message, (*path, old), at_key=True))
            if values[0] or not values[1]:
                written[new] = old
        return written

    def value(self, rule: Property, given: Value, path: Path, secret: bool) -> Value:
        value, wrapped = opened(given)
        secret = secret or wrapped or rule.secret
        if value is None:
            value = plain(_EMPTY.get(rule.kind) if rule.default is None else rule.default)
        try:
            value = self._coerce(rule, value, path, secret)
        except Refusal as refusal:
            self.refuse(Fault.TYPE, refusal, path, secret or has_secret(value))
            return REFUSED
        if not self.constrain(rule, value, path, secret):
            return REFUSED
        if rule.refers_to:
            self.note_names(rule.refers_to, value, path, secret)
        return conceal(value) if rule.secret and value else concealed_like(given, value, wrapped)

    def constrain(self, rule: Property, value: Value, path: Path, secret: bool) -> bool:
        for constraint in rule.constraints:
            try:
                check_constraint(constraint, reveal(value), rule.kind)
            except Refusal as refusal:
                fault = Fault.FORMAT if isinstance(constraint, Custom) else Fault.CONSTRAINT
                self.refuse(fault, refusal, path, secret or has_secret(value))
                return fault is Fault.FORMAT
        return True

    def note_names(self, kind: str, value: Value, path: Path, secret: bool) -> None:
        if isinstance(value, Secret):
            self.note_names(kind, value.value, path, True)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self.note_names(kind, item, (*path, index), secret)
        elif isinstance(value, str) and value:
            self.result.names.append(Name(kind, value, path, secret))

    def refuse(self, fault: Fault, refusal: Refusal, path: Path, secret: bool) -> None:
        message, suggestion = refusal.wording(secret)
        subject = f"The {self.noun} '{dotted(path)}'"
        if isinstance(refusal, TooMuch):
            self.result.findings.append(Finding(Fault.LIMIT, f"{subject}: {message}", path))
        else:
            code = () if secret else refusal.code
            self.result.findings.append(Finding(fault, f"{subject} {message}", path, suggestion, code=code))

    def _coerce(self, rule: Property, value: Value, path: Path, secret: bool) -> Value:
        if isinstance(value, Unknown):
            check_unknown(rule.kind, value)
            return value
        value = coerce(rule.kind, value)
        if rule.kind == "map" and rule.properties is not None:
            return self.fields(rule.properties, value, path, secret)
        if rule.kind == "list" and rule.items is not None:
            return [self.value(rule.items, item, (*path, index), secret) for index, item in enumerate(value)]
        return value


def check_unknown(kind: str, value: Unknown) -> None:
    """Refuse an unknown that is bound to be of the wrong kind."""
    will_be = "string" if is_reference(value) else expected_kind(value)
    # Text that a function makes may yet spell a number or a boolean. An id never does.
    spelt = will_be == "string" and kind not in ("list", "map") and not is_reference(value)
    fits = kind in (will_be, "any") or will_be == "any" or spelt
    if not fits:
        hint = "Put it in brackets to make a list of one." if kind == "list" else None
        raise Refusal(
            f"must be {_KIND_NAMES.get(kind, f'of type {kind}')}, not {_KIND_NAMES[will_be]}", "", hint
        )


def coerce(kind: str, value: Value) -> Value:
    """A known value as a property of this kind takes it."""
    if kind == "string" and isinstance(value, str | int):
        return str(value)
    if kind == "number":
        return to_number(value)
    if kind == "integer":
        try:
            return int(value)
        except (ValueError, TypeError, OverflowError):
            code = ("not an integer", quoted(value))
            raise Refusal("must be a whole number", quoted(value), code=code) from None
    if kind == "boolean":
        if not isinstance(value, bool | str) or str(value).lower() not in ("true", "false"):
            raise Refusal("must be true or false", quoted(value))
        return str(value).lower() == "true"
    if kind == "any" or (kind, type(value)) in (("list", list), ("map", dict)):
        return value
    hint = None
    if kind == "string" and isinstance(value, float):
        hint = "Put it in quotes."
    elif kind == "list":
        hint = "Put it in brackets to make a list of one."
    raise Refusal(f"must be {_KIND_NAMES[kind]}, not {kind_name(value)}", suggestion=hint)
