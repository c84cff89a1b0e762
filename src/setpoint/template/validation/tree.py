"""The walk through a stack, its nested templates and its groups."""

import hashlib
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackIdentity
from setpoint.model.groups import GroupState, GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Unknown, has_secret, reveal
from setpoint.template import limits
from setpoint.template.compiled import Template
from setpoint.template.expressions import PLACEHOLDERS, Call, outermost
from setpoint.template.library import Library, Placement
from setpoint.template.limits import LimitExceeded
from setpoint.template.properties import NO_EFFECT, Checked
from setpoint.template.resource import Resource
from setpoint.template.stack import Stack
from setpoint.template.tally import Held, Tally, weight
from setpoint.template.validation.calls import check_calls, check_forms
from setpoint.template.validation.characters import deceptive_keys, script_warnings, with_characters_named
from setpoint.template.validation.graph import cycles, missing_dependencies
from setpoint.template.validation.members import Sample, check_member_attributes
from setpoint.template.validation.report import Notes, Report
from setpoint.template.validation.resources import check_resource, names_without_values
from setpoint.template.validation.size import Counter, Size, check_bundle_size
from setpoint.template.validation.spelling import boolean_keys, spelling_warnings

_UNDER_ANY_PARENT = Placement(
    1, {key: Unknown("the parent", key) for key in ("metadata", "deletion_policy", "update_policy")}
)


def validate(
    bundle: Bundle,
    catalog: TypeCatalog,
    identity: StackIdentity,
    *,
    offline: bool = False,
    held: Held | None = None,
    placement: Placement | None = None,
    without_parent: bool = False,
) -> Report:
    """Find all that is wrong with a bundle. `held` is the size that the stack has now.

    `offline` runs often have stand-ins for the parameters that describe a site. So there a malformed address
    or the like is only a warning, if it reaches a property through a function.

    `without_parent` is for a nested template by itself. What its parent would give it counts as unknown.
    """
    notes = Notes()
    placement = _UNDER_ANY_PARENT if without_parent else placement
    try:
        check_bundle_size(bundle)
        with limits.timed():
            _Walk(notes, Library(bundle, catalog, placement), identity, offline, Tally(held)).run(
                without_parent
            )
    except LimitExceeded as error:
        notes.problems.update({(problem.message, problem.position): problem for problem in error.problems})
    report = notes.report(bundle.files)
    return replace(report, problems=list(with_characters_named(report.problems, bundle)))


class _Walk:
    def __init__(
        self, notes: Notes, library: Library, identity: StackIdentity, offline: bool, tally: Tally
    ) -> None:
        self.notes, self._identity, self._offline = notes, identity, offline
        self._boolean_keys: set[str] = set()
        self._inner = replace(identity, name=Unknown("the stack", "name"), id=Unknown("the stack", "id"))
        self._sizes: dict[Hashable, Size] = {}
        self._library, self._tally, self._counter = library, tally, Counter(library, tally, self._inner)
        self._types: set[str] = set()

    def run(self, without_parent: bool) -> None:
        notes, library = self.notes, self._library
        notes.add(library.environment.problems)
        notes.add(deceptive_keys(library))
        notes.add(script_warnings(library))
        if library.environment.complete:
            with notes.catching():
                root = Stack.root(library, self._identity)
                if without_parent:
                    root.value_problems = [p for p in root.value_problems if p.code[:1] != ("no value",)]
                    if root.scope.template.dialect.hot:
                        notes.add(replace(p, warning=False) for p in root.scope.template.stray_output_keys)
                self._counter.check_templates(root)
                self.stack(root, certain=True)
        reported = {problem.position for problem in notes.problems.values() if not problem.warning}
        notes.add(each for each in library.environment.misspelt if each.position not in reported)
        # Heat reads the parameters of every template that it is sent, used or not.
        for template in library.templates.values():
            notes.add(template.parameter_problems if isinstance(template, Template) else template.problems)
        # One that a resource uses is an error by now.
        notes.add(library.syntax_problems(), warning=True)
        notes.add(spelling_warnings(library, self._boolean_keys))

    def stack(self, stack: Stack, certain: bool) -> Size:
        """Returns its size, at all depths."""
        notes, scope, template = self.notes, stack.scope, stack.scope.template
        notes.add(stack.problems, warning=not certain)
        notes.add(stack.value_problems, warning=bool(scope.parents))
        refused = certain and bool(scope.parents) and template.dialect.hot
        notes.add(replace(p, parents=scope.parents, warning=not refused) for p in template.stray_output_keys)
        if certain:
            notes.ask(stack.name_checks)
        self._conditions(stack)
        for source in template.resources.values():
            others = outermost([source.condition, source.deletion_policy, source.external_id])
            check_forms((*source.calls, *others), stack, notes)
            if source.name not in stack.resources and source.name not in scope.switched_off:
                notes.add(missing_dependencies(source, stack), warning=not certain)
                check_calls(source.calls, stack, notes, certain=certain)
        samples: dict[str, Sample] = {}
        size = Size()
        for resource in stack.resources.values():
            limits.check_time()
            size += Size(1)
            with notes.catching(warning=not (certain and resource.certain)):
                size += self._resource(resource, stack, samples, certain and resource.certain)
            size.check(self._tally, resource)
        notes.add(cycles(stack), warning=not certain)
        for resource in stack.resources.values() if samples else ():
            check_member_attributes(
                resource.source.calls, stack, samples, notes, certain and resource.certain
            )
        self._outputs(stack, samples, certain)
        return size

    def _conditions(self, stack: Stack) -> None:
        for name, (expression, at) in stack.scope.template.conditions.items():
            check_forms(outermost(expression), stack, self.notes)
            check_calls(outermost(expression), stack, self.notes)
            # Heat evaluates a condition only when it is used.
            with self.notes.catching(warning=isinstance(expression, Call)):
                stack.scope.holds(name, at)

    def _outputs(self, stack: Stack, samples: dict[str, Sample], certain: bool) -> None:
        for name, output in stack.scope.template.outputs.items():
            with self.notes.catching(warning=not certain):
                holds = stack.scope.holds(output.condition, output.condition_position)
                if holds is False:
                    continue
                calls = outermost(output.value)
                check_forms(calls, stack, self.notes)
                check_calls(calls, stack, self.notes, certain=certain and holds is True, in_output=True)
                if samples:
                    check_member_attributes(calls, stack, samples, self.notes, certain and holds is True)
                with self.notes.catching(warning=True):
                    stack.output(name, PLACEHOLDERS)

    def _resource(self, resource: Resource, stack: Stack, samples: dict[str, Sample], certain: bool) -> Size:
        """Returns the size of its properties, and of all that is inside it."""
        checked = check_resource(resource, stack, self.notes, certain, self._offline)
        if checked is None:
            return Size()
        return Size(0, weight(checked.values)) + self._inside(resource, stack, checked, samples, certain)

    def _inside(
        self, resource: Resource, stack: Stack, checked: Checked, samples: dict[str, Sample], certain: bool
    ) -> Size:
        kind = resource.type
        if kind is None:
            return self._nested(resource, stack, checked, certain)
        if kind.name not in self._types:
            self._types.add(kind.name)
            self._boolean_keys.update(boolean_keys(kind.properties))
        if isinstance(kind, StackType) and (inclusion := kind.inclusion(checked.values)):
            return self.stack(stack.build_included(resource.name, inclusion, self._inner), certain)
        if not isinstance(kind, GroupType):
            return Size()
        member, count = kind.sample(checked.values)
        Size(count).check(self._tally, resource)
        if member is None:
            if not checked.findings:
                count = max(count, self._counter.expanded(stack, resource, checked.values))
            self._ignored_in_members(resource, kind, stack, checked)
            return Size(count)
        members = stack.build_group(resource.name, [member], self._inner)
        if member.name in members.resources:
            samples[resource.name] = Sample(kind, member, members.resources[member.name])
        each = self.stack(members, certain)
        if checked.findings or count < 2 or all(map(self._counter.is_fixed, members.resources.values())):
            return Size(count * each.resources, count * each.weight)
        # The others may be smaller than the sample, so only what each is given is sure to be there.
        given = weight([member.properties, member.metadata])
        return Size(self._counter.expanded(stack, resource, checked.values), count * given)

    def _ignored_in_members(self, group: Resource, kind: GroupType, stack: Stack, checked: Checked) -> None:
        """Warn of properties with no effect in a group that has no sample. Errors are left to the plan."""
        walk = _Walk(Notes(), self._library, self._identity, self._offline, self._tally)
        with suppress(InvalidInput):
            if not checked.findings and (found := kind.expand(checked.values, GroupState(path=group.name))):
                unlike = {each.type_name: replace(each, depends_on=[]) for each in found.members}
                walk.stack(stack.build_group(group.name, list(unlike.values()), self._inner), False)
        self.notes.add(each for each in walk.notes.problems.values() if each.code == (NO_EFFECT,))

    def _nested(self, resource: Resource, stack: Stack, checked: Checked, certain: bool) -> Size:
        """Validate a nested template, once for each set of values that it is given. Returns its size."""
        nested = stack.build_nested(resource.name, checked.values, PLACEHOLDERS, self._inner)
        if certain and stack.scope.parents:
            self.notes.add(names_without_values(nested, checked))
        inputs = [checked.values, nested.scope.parent]
        key = (
            resource.target.name,
            resource.registry.child(resource.name, resource.target),
            hashlib.sha256(ascii(reveal(inputs)).encode()).digest(),
            has_secret(inputs),
            len(stack.scope.parents),
            certain,
        )
        if key not in self._sizes:
            self._sizes[key] = self.stack(nested, certain)
        return self._sizes[key]
