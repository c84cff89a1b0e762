"""Walks a template, and builds in memory an instance for each resource whose object is found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from setpoint.engine.apply.lifecycle import add_instance
from setpoint.engine.operations.capture.candidates import Match, Resource
from setpoint.engine.plan.desired import evaluate
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.model.capabilities import Capturable, Forecast
from setpoint.model.capture import Found
from setpoint.model.groups import GroupType, ScalableType
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.resource_type import REFERENCE, ResourceType
from setpoint.model.values import is_known, reveal


class Ambiguous(Exception):
    def __init__(self, matches: Sequence[Match], why: str, *, is_ours: bool = True) -> None:
        """`is_ours` means that one of them is sure to be the resource's."""
        self.matches, self.why, self.is_ours = matches, why, is_ours


class Finder(Protocol):
    async def find(self, resource: Resource) -> Match | None:
        """The resource's object. Raises `Ambiguous` rather than guess."""

    async def keep(self, path: str, instance: ResourceInstance) -> None:
        """Be told that the state has this resource, and that its object exists."""

    def take(self, match: Match) -> None:
        """Be told that the object is adopted, and so is no other resource's."""

    async def members(self, group: str, parts: Sequence[tuple[str, ResourceType]]) -> list[str]:
        """The names of a group's members. `parts` are one member's objects, by their paths' ends."""


class Adopter:
    """Adds to the engine's tree. What the tree has already, and still exists, is kept."""

    def __init__(self, top: Scope, finder: Finder) -> None:
        self._top, self._finder, self._tree = top, finder, top.observer.engine.tree
        self.matches: dict[str, Match] = {}
        self.added: dict[str, ResourceInstance] = {}
        """The matches' instances, and those of the nested stacks around them."""
        self.missing: dict[str, Resource] = {}
        self.ambiguous: dict[str, Ambiguous] = {}
        self._done: set[str] = set()
        self._errors: list[SetpointError] = []

    async def run(self) -> None:
        """An ambiguous resource is tried again as others take their objects, and then by its dependants."""
        count = -1
        while not await self._stack(self._top) and not self._errors:
            if count == len(self._done) and not await self._ask_dependants():
                break
            count = len(self._done)
        if self._errors:
            raise self._errors[0]
        for match in self.matches.values():
            # What looked like a stray part, such as a group's rule, may be another resource by now.
            if match.differences and (again := await match.resource.beside(match.found)):
                match.instance.observed, match.actual = again.instance.observed, again.actual

    async def _stack(self, scope: Scope) -> bool:
        async def visit(name: str) -> bool:
            if (path := join(scope.path, name)) in self._done:
                return True
            try:
                is_nested = is_container(declared_type(scope.definition.resources[name]))
                if not await (self._nested if is_nested else self._object)(scope, name):
                    return False
            except SetpointError as error:
                self._errors.append(error)
                return False
            self._done.add(path)
            self._add_edges(scope, name)
            return True

        # What a name meant may be gone by now, which is no reason to refuse a later plan.
        self._tree.root.validated_names += [check.digest for check in scope.definition.name_checks]
        return await walk(scope.edges, visit)

    async def _object(self, scope: Scope, name: str) -> bool:
        kind = declared_type(scope.definition.resources[name])
        for stored in (
            each for each in self._tree.instances(scope.stack_id, name)[:1] if each.kind == kind.name
        ):
            observation = await scope.observer.read(stored)
            if observation.error and not observation.of_another_user:
                raise SetpointError(f"{join(scope.path, name)} cannot be read: {observation.error}")
            if observation.instance or observation.error:
                await self._finder.keep(join(scope.path, name), stored)
                scope.outcomes[name] = Outcome(stored, secret_keys=stored.secret_keys)
                return True
        resource = await Resource.of(scope, name)
        try:
            if isinstance(external := resource.desired.external_id, str):
                match = await resource.beside(Found(external, "", {}))
            else:
                is_sought = not kind.local and external is None
                match = await self._finder.find(resource) if is_sought else None
        except Ambiguous as ambiguous:
            self.ambiguous[resource.path] = ambiguous
            return False
        self.ambiguous.pop(resource.path, None)
        if match:
            self._adopt(match)
        else:
            self.missing[resource.path] = resource
            predicted = {} if resource.unknown else Forecast.of(kind).predict(resource.instance.properties)
            scope.outcomes[name] = Outcome(predicted=predicted, secret_keys=resource.desired.secret_keys)
        return True

    def _adopt(self, match: Match) -> None:
        resource, instance = match.resource, match.instance
        self._finder.take(match)
        kind, shown = resource.desired.type, instance.observed.get("name")
        if shown and isinstance(shown, str) and not instance.properties.get("name"):
            instance.physical_name = shown
        unset = (
            key
            for key in Capturable.of(kind).unreadable
            if kind.properties[key].asks_nothing(instance.properties[key])
        )
        instance.unread = sorted({*unset, *resource.unknown} & kind.properties.keys())
        instance.lacks = {key: instance.properties[key] for key in match.found.lacks}
        instance.implicit = dict(match.found.implicit)
        transitions.enter_service(instance, instance.observed)
        transitions.promote(instance, self._tree.instances(instance.stack_id, instance.name))
        instance.verb = Verb.ADOPT
        self._tree.add(instance)
        self.matches[resource.path], self.added[resource.path] = match, instance
        resource.scope.outcomes[instance.name] = Outcome(instance, secret_keys=instance.secret_keys)

    async def _nested(self, scope: Scope, name: str) -> bool:
        if (outcome := scope.outcomes.get(name)) is None:
            outcome = scope.outcomes[name] = await self._open(scope, name)
        if outcome.inner and not await self._stack(outcome.inner):
            return False
        path, instance, kind = (
            join(scope.path, name),
            outcome.instance,
            declared_type(scope.definition.resources[name]),
        )
        if instance is None or self.added.get(path) is not instance:
            return True
        if not self._tree.members(instance.physical_id):
            self._tree.remove(self.added.pop(path))
            self._tree.nested.pop(str(instance.physical_id), None)
            outcome.instance = None
            if isinstance(kind, ScalableType) and not outcome.inner:
                self.missing[path] = await Resource.of(scope, name)
            return True
        if isinstance(kind, GroupType) and outcome.expansion:
            instance.data = dict(outcome.expansion.data)
            instance.data = dict(kind.settled(kind.completed(instance, 0)))
        reference = reveal(await scope.observer.resolve(lambda: scope.reference(name)))
        instance.reference = reference if is_known(reference) else None
        return True

    async def _open(self, scope: Scope, name: str) -> Outcome:
        resource = await Resource.of(scope, name)
        desired, stored = resource.desired, self._tree.instances(scope.stack_id, name)
        instance = next((each for each in stored[:1] if each.kind == desired.type.name), None)
        members: list[str] = []
        if instance is None and isinstance(desired.type, GroupType) and desired.type.has_lasting_members:
            parts = await scope.observer.resolve(lambda: list(_parts(scope, name, sample=True)))
            members = await self._finder.members(resource.path, parts)
        if instance is None:
            instance = self.added[resource.path] = add_instance(self._tree, desired, scope.identity)
            fields = ("properties", "pins", "secret_keys", "masked", "secrets", "metadata", "deletion_policy")
            transitions.declare(instance, {key: getattr(resource.instance, key) for key in fields})
            transitions.enter_service(instance, {})
            transitions.promote(instance, stored)
        return await scope.observer.resolve(
            lambda: scope.open(name, instance, evaluate(scope, name).marked, adopted=members)
        )

    def _add_edges(self, scope: Scope, name: str) -> None:
        for instance in self._tree.instances(scope.stack_id, name)[:1]:
            instance.requires = sorted({*instance.requires, *scope.required_ids(name)})

    async def _ask_dependants(self) -> bool:
        """Adopt an object that alone fits a resource which refers to it, as an attachment does its volume."""
        for path, ambiguous in list(self.ambiguous.items()):
            if ambiguous.is_ours and (match := await self._confirmed(ambiguous.matches)):
                self._adopt(match)
                self._done.add(path)
                self._add_edges(match.resource.scope, match.instance.name)
                del self.ambiguous[path]
                return True
        return False

    async def _confirmed(self, matches: Sequence[Match]) -> Match | None:
        scope, name = matches[0].resource.scope, matches[0].instance.name
        for dependant, needed in scope.edges.items():
            kind = declared_type(scope.definition.resources[dependant])
            is_ready = all(each == name or join(scope.path, each) in self._done for each in needed)
            if name in needed and is_ready and not (kind.local or is_container(kind)):
                fitting = [
                    each for each in matches if await self._fits(scope, dependant, {name: each.found.id})
                ]
                if len(fitting) == 1:
                    return replace(fitting[0], evidence=f"its mark, and {dependant}")
        return None

    async def _fits(self, scope: Scope, name: str, assumed: Mapping[str, str]) -> bool:
        scope.outcomes |= {key: Outcome(predicted={REFERENCE: each}) for key, each in assumed.items()}
        try:
            match = await self._finder.find(await Resource.of(scope, name))
        except Ambiguous:
            return False
        finally:
            for key in assumed:
                del scope.outcomes[key]
        return bool(match and not match.differences)


def _parts(scope: Scope, name: str, *, sample: bool = False) -> Iterator[tuple[str, ResourceType]]:
    """The objects of a resource, each with the rest of its path. With `sample`, those of one member."""
    kind = declared_type(scope.definition.resources[name])
    if not is_container(kind):
        yield from [] if kind.local else [("", kind)]
    elif inner := scope.open(name, None, evaluate(scope, name).marked, adopted=["sample"] * sample).inner:
        inner.outcomes = {each: Outcome() for each in inner.definition.resources}
        for member in list(inner.definition.resources)[: 1 if sample else None]:
            yield from ((end if sample else f"/{member}{end}", each) for end, each in _parts(inner, member))
