"""A template bound to its parameters: `StackDefinition`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise

from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.definitions import Inclusion, NameCheck, StackIdentity
from setpoint.model.groups import Facts, Member
from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Unknown, Value
from setpoint.template import limits
from setpoint.template.binding import Setting, bind, unknown_parameter
from setpoint.template.compiled import ResourceSource, Template
from setpoint.template.library import Library, Placement
from setpoint.template.limits import LimitExceeded
from setpoint.template.parameters import default_problem
from setpoint.template.registry import Registry
from setpoint.template.resource import Resource, deletion_policy
from setpoint.template.scope import StackScope
from setpoint.template.source import Map
from setpoint.template.values import Refusal, conceal, derive, measure


def load(
    bundle: Bundle, catalog: TypeCatalog, identity: StackIdentity, placement: Placement | None = None
) -> "Stack":
    """The root stack. This refuses what makes it unusable; `validate` finds everything else."""
    library = Library(bundle, catalog, placement)
    _refuse(library.environment.problems)
    return Stack.root(library, identity).sound()


def load_leniently(bundle: Bundle, catalog: TypeCatalog, identity: StackIdentity) -> "Stack":
    """A stack with the resources that its problems do not spoil, for a template that has been replaced."""
    return Stack.root(Library(bundle, catalog), identity)


def _refuse(problems: Sequence[Problem]) -> None:
    if errors := [problem for problem in problems if not problem.warning]:
        raise InvalidInput(*errors)


class Stack:
    """Building one notes problems instead of raising them, and leaves out the resources that they spoil."""

    __slots__ = ("given", "name_checks", "problems", "registry", "resources", "scope", "value_problems")

    def __init__(
        self,
        library: Library,
        template: Template,
        registry: Registry,
        identity: StackIdentity,
        given: Mapping[str, Setting],
        parents: tuple[Position, ...] = (),
        parent: Mapping[str, Value] | None = None,
    ) -> None:
        if library.placement.depth + len(parents) > limits.current().stack_depth:
            message = f"Stacks are nested beyond the limit of {limits.current().stack_depth} levels"
            hint = "Does a template include itself?" if len(set(parents)) < len(parents) else None
            at = parents[-1] if parents else None
            raise LimitExceeded(Problem(message, at, hint, tuple(dict.fromkeys(parents[:-1]))))
        defaults = library.environment.defaults
        bound = bind(template.parameters, given, defaults, parents)
        self.scope = StackScope(library, template, identity, parents, bound.values, parent)
        self.name_checks: Sequence[NameCheck] = bound.name_checks or ()
        self.value_problems: Sequence[Problem] = bound.problems or ()
        self.problems = [replace(problem, parents=parents) for problem in template.problems]
        for name, parameter in template.parameters.items():
            problem = parameter.bad_default
            if parents and name in defaults:  # there, the environment's default replaces the template's
                problem = default_problem(parameter, defaults[name].value, defaults[name].position)
            if problem:
                self.problems.append(replace(problem, parents=parents))
                self.value_problems = [p for p in self.value_problems if p.position != problem.position]
        self.registry = registry
        self.given = [name for name, each in given.items() if name in bound.values and each.value is not None]
        """The parameters that have a value from the user or the parent, and no default."""
        self.resources: dict[str, Resource] = {}
        for source in template.resources.values():
            try:
                self._add(source, registry)
            except LimitExceeded:
                raise
            except InvalidInput as error:
                self.problems += error.problems

    @classmethod
    def root(cls, library: Library, identity: StackIdentity) -> "Stack":
        template, given = library.template(library.bundle.template), library.environment.parameters
        stack = cls(library, template, library.registry, identity, given, (), library.placement.facade)
        for after, name in pairwise(["", *given]):
            if name not in template.parameters:
                stack.problems.append(
                    unknown_parameter(name, given[name], template.parameters, template.url, after)
                )
        return stack

    def _add(self, source: ResourceSource, registry: Registry) -> None:
        scope, spell = self.scope, self.scope.template.dialect.spell
        holds = True
        if source.condition is not None:
            holds = scope.holds(source.condition, source.node.at(spell("condition")))
        if holds is False:
            scope.switched_off.add(source.name)
            deletion_policy(source, scope)
        elif source.type:
            try:
                target = registry.resolve(source.type, source.name)
            except Refusal as refusal:
                at = source.node.at(spell("type")) if spell("type") in source.node else source.position
                raise scope.refused(refusal, at) from None
            resource = self.resources[source.name] = Resource(source, scope, registry, target, holds is True)
            if target.type:
                variant = CustomSyntax.of(target.type).variant(resource.written, scope.identity.region)
                resource.target = target if variant in (None, target.type) else replace(target, type=variant)

    def sound(self) -> "Stack":
        _refuse([*self.problems, *self.value_problems])
        return self

    @property
    def switched_off(self) -> dict[str, Resource]:
        found = {}
        for name in self.scope.switched_off:
            source = self.scope.template.resources[name]
            try:
                target = self.registry.resolve(source.type, name)
            except Refusal:  # As in Heat, its type need not exist.
                target = self.registry.resolve("OS::Heat::None", name)
            found[name] = Resource(source, self.scope, self.registry, target, True)
        return found

    @property
    def description(self) -> str:
        return self.scope.template.description

    @property
    def parameters(self) -> Mapping[str, Value]:
        return self.scope.values

    @property
    def immutable_parameters(self) -> frozenset[str]:
        return frozenset(name for name, p in self.scope.template.parameters.items() if p.immutable)

    @property
    def defaulted_parameters(self) -> frozenset[str]:
        environment = self.scope.library.environment
        settings = (*environment.parameters.items(), *environment.defaults.items())
        return frozenset(self.parameters.keys() - {name for name, each in settings if each.value is not None})

    @property
    def outputs(self) -> Mapping[str, str | None]:
        return {name: output.description for name, output in self.scope.template.outputs.items()}

    def output(self, name: str, facts: Facts) -> Value:
        outputs = self.scope.template.outputs
        if name not in outputs:
            raise InvalidInput(Problem(f"There is no output '{name}'", None, did_you_mean(name, outputs)))
        source = outputs[name]
        holds = self.scope.holds(source.condition, source.condition_position)
        if not isinstance(holds, Unknown):
            return self.scope.value(source.value, facts, source.position) if holds else None
        try:
            value = self.scope.value(source.value, facts, source.position)
        except LimitExceeded:
            raise
        except InvalidInput:
            value = None  # the condition may yet be false
        return conceal(derive("output", [holds, value]), measure(value).secret)

    @property
    def files_read(self) -> set[str]:
        template = self.scope.template
        return {*self.scope.files_read, *([template.url] if template.is_written else [])}

    @property
    def is_repeatable(self) -> bool:
        return self.scope.is_repeatable

    def as_recorded(self, resource: str, properties: Mapping[str, Value], metadata: Value) -> "Stack":
        alone, source = copy(self), self.scope.template.resources[resource]
        source = replace(source, properties=dict(properties), metadata=metadata, condition=None)
        alone.resources = {}
        alone._add(replace(source, depends_on=(), calls=()), self.registry)
        return alone

    def nested(
        self, resource: str, properties: Mapping[str, Value], facts: Facts, identity: StackIdentity
    ) -> "Stack":
        return self.build_nested(resource, properties, facts, identity).sound()

    def included(self, resource: str, inclusion: Inclusion, identity: StackIdentity) -> "Stack":
        return self.build_included(resource, inclusion, identity).sound()

    def group(self, resource: str, members: Sequence[Member], identity: StackIdentity) -> "Stack":
        return self.build_group(resource, members, identity).sound()

    def own(self, resource: str, bundle: Bundle, facts: Facts, identity: StackIdentity) -> "Stack":
        """The stack inside a resource, as a bundle of its own declares it."""
        return load(bundle, self.scope.library.catalog, identity, self.placement(resource, facts))

    def placement(self, resource: str, facts: Facts) -> Placement:
        owner = self._owner(resource)
        depth = owner.scope.library.placement.depth + len(owner.scope.parents) + 1
        return Placement(depth, _facade(owner, facts))

    def build_nested(
        self, resource: str, properties: Mapping[str, Value], facts: Facts, identity: StackIdentity
    ) -> "Stack":
        owner = self._owner(resource)
        template = owner.template
        facade = _facade(owner, facts) if template.uses_facade else None
        given = {name: Setting(value) for name, value in properties.items()}
        return self._inside(owner, template, identity, given, facade)

    def build_included(self, resource: str, inclusion: Inclusion, identity: StackIdentity) -> "Stack":
        owner = self._owner(resource)
        template = owner.included(inclusion)
        at = owner.at("properties", inclusion.key)
        own = self.parameters
        inherited = {name: own[source] for name, source in inclusion.inherited.items() if source in own}
        values = {**inclusion.parameters, **inherited}
        given = {name: Setting(value) for name, value in values.items() if value is not None}
        stack = self._inside(owner, template, identity, given, None)
        for name in sorted(given.keys() - template.parameters.keys()):
            problem = unknown_parameter(name, given[name], template.parameters, template.url)
            stack.problems.append(replace(problem, position=at, parents=self.scope.parents))
        return stack

    def build_group(self, resource: str, members: Sequence[Member], identity: StackIdentity) -> "Stack":
        owner = self._owner(resource)
        node, at = _member_definition(owner)
        template = Template(owner.scope.template.url, is_written=False)
        for member in members:
            template.resources[member.name] = ResourceSource(
                member.name,
                at,
                node,
                member.type_name,
                depends_on=[(name, at) for name in member.depends_on],
                properties=dict(member.properties),
                metadata=member.metadata,
            )
        return self._inside(owner, template, identity, {}, None)

    def _owner(self, name: str) -> Resource:
        return self.resources.get(name) or self.switched_off[name]

    def _inside(
        self,
        owner: Resource,
        template: Template,
        identity: StackIdentity,
        given: Mapping[str, Setting],
        facade: Mapping[str, Value] | None,
    ) -> "Stack":
        registry = owner.registry.child(owner.name, owner.target)
        parents = (*owner.scope.parents, owner.source.position)
        return Stack(owner.scope.library, template, registry, identity, given, parents, facade)


def _facade(owner: Resource, facts: Facts) -> dict[str, Value]:
    return {
        "metadata": owner.metadata(facts),
        "deletion_policy": owner.deletion_policy,
        "update_policy": owner.evaluated("update_policy", facts),
    }


def _member_definition(group: Resource) -> tuple[Map, Position]:
    """The property in which a group's member is written like a resource, so that problems point into it."""
    written = group.source.node.get(group.scope.template.dialect.spell("properties"))
    if isinstance(written, Map):
        for key, value in written.items():
            if isinstance(value, Map) and "type" in value:
                return value, written.key_at(key)
    return Map(group.source.position.file), group.source.position
