"""One resource of one stack: `ResourceDefinition`."""

from collections.abc import Sequence
from dataclasses import dataclass

from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.definitions import DeletionPolicy, Inclusion
from setpoint.model.groups import Facts, GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Unknown, Value, is_known, reveal
from setpoint.template.compiled import ResourceSource, Template
from setpoint.template.documents import NOT_READ
from setpoint.template.expressions import PLACEHOLDERS, Expression, evaluate, live_calls
from setpoint.template.functions.references import resource_named
from setpoint.template.limits import LimitExceeded
from setpoint.template.nested_properties import check_nested
from setpoint.template.properties import Checked, Fault, Finding, check_properties, check_schema
from setpoint.template.registry import Registry, Target
from setpoint.template.remote_templates import enclose
from setpoint.template.scope import StackScope
from setpoint.template.source import locate
from setpoint.template.values import conceal, derive, kind_name, opened, quoted

_POLICIES: dict[str, DeletionPolicy] = {"Delete": "Delete", "Retain": "Retain", "Snapshot": "Snapshot"}
_CODES = {Fault.TYPE: "property type", Fault.RULE: "property rule"}


@dataclass(slots=True, eq=False)
class Resource:
    source: ResourceSource
    scope: StackScope
    registry: Registry
    target: Target
    certain: bool
    _depends_on: frozenset[str] | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def type_name(self) -> str:
        return self.source.type

    @property
    def type(self) -> ResourceType | None:
        return self.target.type

    @property
    def template(self) -> Template:
        """The nested template."""
        try:
            return self.scope.library.template(self.target.name)
        except InvalidInput as error:
            inside = (*self.scope.parents, self.source.position)
            raise type(error)(
                *(
                    Problem(p.message, p.position, p.suggestion, inside, code=p.code)
                    if p.position
                    else Problem(p.message, self.at("type"), p.suggestion, self.scope.parents)
                    for p in error.problems
                )
            ) from None

    @property
    def depends_on(self) -> frozenset[str]:
        if self._depends_on is None:
            self._depends_on = (
                frozenset() if self.external_id is not None else dependencies(self.source, self.scope)
            )
        return self._depends_on

    @property
    def deletion_policy(self) -> DeletionPolicy:
        policy = deletion_policy(self.source, self.scope)
        return policy if self.source.external_id is None else "Retain"

    @property
    def external_id(self) -> Value:
        if self.source.external_id is None:
            return None
        value = evaluate(self.source.external_id, self.scope, PLACEHOLDERS)
        if not isinstance(reveal(value), str | Unknown | None):
            raise self.scope.error(
                f"external_id must be text, not {kind_name(value)}", self.at("external_id")
            )
        return value if reveal(value) else None

    @property
    def restricted_actions(self) -> frozenset[str]:
        return self.registry.settings(self.name, "restricted_actions")

    @property
    def hooks(self) -> frozenset[str]:
        return self.registry.settings(self.name, "hooks")

    def properties(self, facts: Facts) -> dict[str, Value]:
        if self.type and self.type.accepts_anything and self.external_id is None:
            return self._properties_or_empty(facts)  # Heat never evaluates these, so it accepts mistakes.
        if self.external_id is None:
            return self.passed_on(self._sound(self.check(self.evaluated("properties", facts)), "properties"))
        # Nothing is made from these, so they need not be complete, and they wait for no sibling.
        given = self.evaluated("properties", PLACEHOLDERS)
        values = self.check({key: value for key, value in given.items() if is_known(value)}).values
        return {key: value if is_known(value) else None for key, value in values.items()}

    def passed_on(self, values: dict[str, Value]) -> dict[str, Value]:
        """The values, with all that is secret to a member of this group or stack marked as secret."""
        if self.type and not (
            isinstance(self.type, GroupType | StackType) or CustomSyntax.of(self.type).remote_template_key
        ):
            return values
        secrecy, url = self.scope.library.secrecy, self.scope.template.url
        return dict(secrecy.marked(self.registry, self.name, self.type_name, values, url))

    def _properties_or_empty(self, facts: Facts) -> dict[str, Value]:
        """Its properties, unchecked. Empty if they cannot be evaluated."""
        try:
            return self.evaluated("properties", facts)
        except LimitExceeded:
            raise
        except InvalidInput:
            return {}

    def metadata(self, facts: Facts) -> Value:
        if self.source.metadata is None or self.external_id is not None:
            return {}
        return self.scope.value(self.source.metadata, facts, self.at("metadata")) or {}

    def update_policy(self, facts: Facts) -> dict[str, Value]:
        if self.source.update_policy is None and self.type is None:
            return {}
        given = self.evaluated("update_policy", facts) if self.external_id is None else {}
        return self._sound(self.check_update_policy(given), "update_policy")

    def inputs(self, facts: Facts) -> list[Value]:
        source = self.source
        written = [source.properties, source.metadata, source.update_policy]
        given = [evaluate(each, self.scope, facts) for each in written] if source.calls else written
        return [*given, self.deletion_policy, self.external_id, source.type, self.target.name]

    def sources_digest(self, files: tuple[str, ...]) -> str:
        return self.scope.library.digest(files)

    def written(self) -> dict[str, Value]:
        """Its properties before anything exists, unchecked. Empty if they cannot be evaluated."""
        return dict(reveal(self._properties_or_empty(PLACEHOLDERS)))

    def included(self, inclusion: Inclusion) -> Template:
        library = self.scope.library
        if not inclusion.is_url:
            return library.template(self._url_of(inclusion.value), inclusion.value)
        if inclusion.value not in library.bundle.files:
            hint = "Write its URL out in the template, so that it is read together with the others."
            raise InvalidInput(self.problem(f"The template {NOT_READ}", [inclusion.key], hint))
        return library.template(inclusion.value)

    def enclosed(self, text: str) -> Bundle:
        return enclose(self.scope.library, self._url_of(text), text)

    def _url_of(self, text: str) -> str:
        """The file that has this text, so that its links and its problems are placed there."""
        files = self.scope.library.bundle.files
        inline = f"{self.scope.template.url}#{self.name}"
        return next((url for url, content in files.items() if content == text), inline)

    def problem(self, message: str, path: Sequence[str | int] = (), suggestion: str | None = None) -> Problem:
        at = self.at("properties", *path) if path else self.source.position
        return Problem(message, at, suggestion, self.scope.parents)

    def at(self, field: str, *path: str | int, key: bool = False) -> Position:
        written = self.scope.template.dialect.spell(field)
        return locate(self.source.node, (written, *path), self.source.position, key=key)

    def evaluated(self, field: str, facts: Facts) -> dict[str, Value]:
        """`properties` or `update_policy`, which may be written as one function that gives a map."""
        expression: Expression = getattr(self.source, field)
        if expression is None:
            return {}
        value, secret = opened(self.scope.value(expression, facts, self.source.position))
        if isinstance(value, Unknown):
            value = {key: derive(key, value) for key in self.keys(field)}
        if not isinstance(value, dict | None):
            raise self.scope.error(f"'{field}' must be a map, not {kind_name(value)}", self.at(field))
        return {key: conceal(item, secret) for key, item in (value or {}).items()}

    def keys(self, field: str) -> list[str]:
        if self.type is None:
            return list(self.template.parameters) if field == "properties" else []
        schema = self.type.properties if field == "properties" else CustomSyntax.of(self.type).update_policy
        return [key for key, rule in schema.items() if rule.implemented and not rule.moves_to]

    def check(self, given: dict[str, Value]) -> Checked:
        if self.type is None:
            return check_nested(self.template.parameters, given, self.scope.library.environment.defaults)
        return check_properties(self.type, given, self.source.description)

    def check_update_policy(self, given: dict[str, Value]) -> Checked:
        if self.type and self.type.accepts_anything:
            return Checked()
        return check_schema(
            CustomSyntax.of(self.type).update_policy if self.type else {}, given, "update policy"
        )

    def placed(self, finding: Finding, field: str) -> Problem:
        at = self.at(field, *finding.path, key=finding.at_key) if finding.path else self.source.position
        code = finding.code or (
            "property name" if finding.at_key else _CODES.get(finding.fault, "property value"),
        )
        problem = Problem(finding.message, at, finding.suggestion, self.scope.parents, code=code)
        if finding.fault is Fault.LIMIT:
            raise LimitExceeded(problem)
        return problem

    def _sound(self, checked: Checked, field: str) -> dict[str, Value]:
        if checked.findings:
            raise InvalidInput(*(self.placed(finding, field) for finding in checked.findings))
        return checked.values


def deletion_policy(source: ResourceSource, scope: StackScope) -> DeletionPolicy:
    if source.deletion_policy is None:
        return "Delete"
    given = evaluate(source.deletion_policy, scope, PLACEHOLDERS)
    written, dialect = reveal(given), scope.template.dialect
    if written is None or isinstance(written, Unknown):
        return "Delete"  # the worst case, until it is known
    policies = dict(_POLICIES)
    if dialect.hot and dialect.has_conditions:
        policies |= {name.lower(): policy for name, policy in _POLICIES.items()}
    if not isinstance(written, str) or written not in policies:
        hint = did_you_mean(str(given).title(), _POLICIES) or "There are: Delete, Retain, Snapshot."
        at = source.node.at(dialect.spell("deletion_policy"))
        raise scope.error(f"Unknown deletion policy {quoted(given)}", at, hint)
    return policies[written]


def dependencies(source: ResourceSource, scope: StackScope) -> frozenset[str]:
    names = [name for name, _ in source.depends_on]
    for call, _ in live_calls(source.calls, scope):
        names += [reveal(evaluate(name, scope, PLACEHOLDERS)) for name in resource_named(call)]
    declared = (name for name in names if isinstance(name, str) and name in scope.template.resources)
    return frozenset(name for name in declared if name not in scope.switched_off)
