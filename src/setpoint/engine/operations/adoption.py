"""`adopt`: an existing object becomes a resource, after it has been compared with the template."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

from setpoint.engine.apply.lifecycle import add_instance
from setpoint.engine.operations.edits import Edit, Editor, recorded
from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.credentials import declared_fields
from setpoint.engine.plan.decision import stand_in
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.differences import differences_of
from setpoint.engine.plan.names import Names
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.pins import Pins, PropertyPath, pin
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.redaction import shown_id
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Adoptable
from setpoint.model.cloud import UnresolvedName
from setpoint.model.plans import Action, Change
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.resource_type import Effect
from setpoint.model.values import Properties, Unknown, Value, same


@dataclass(frozen=True)
class _Declaration:
    scope: Scope
    desired: DesiredState
    properties: dict[str, Value]
    pins: Pins


async def adopt(
    engine: EngineContext, path: str, physical_id: str, bundle: Bundle | None = None, *, stores: bool = True
) -> Edit:
    """Plan an adoption. `bundle` overrides the stored template, and `stores` it if there is none."""
    tree, observer = engine.tree, Observer(engine)
    if bundle is None and tree.root.revision_id is None:
        raise InvalidInput(f"Stack {tree.root.name} has no template. Give one with -t.")
    top = root_scope(observer, bundle or engine.store.revision(cast(str, tree.root.revision_id)))
    stacks: list[ResourceInstance] = []
    try:
        with engine.redactor.scrubbing_problems():
            found = await observer.resolve(lambda: _declaration(top, path, stacks))
    except InvalidInput:
        raise
    except SetpointError as error:
        raise InvalidInput(f"{path} cannot be adopted yet: {error}") from None

    scope, desired = found.scope, found.desired
    seen = await _read(observer, found, physical_id)
    stored = tree.instances(scope.stack_id, desired.definition.name)
    await _check_free(engine, path, seen, stored)
    kind = desired.type
    actual = kind.actual_properties(seen) if isinstance(kind, Adoptable) else kind.live_properties(seen)
    change, warnings = _comparison(found, seen, actual)

    def carry_out(editor: Editor) -> None:
        if stores and bundle and tree.root.revision_id is None:
            editor.store_revision(revision_id := uuid.uuid4().hex, bundle)
            tree.root.revision_id, tree.root.description = revision_id, top.definition.description
            editor.recorder.mark_root(Verb.ADOPT, Status.COMPLETE, f"Started by adopting {path}")
        for each in stacks:
            editor.recorder.mark(tree.path_of(each), each, Verb.ADOPT, Status.COMPLETE, "Adopted")
        instance = add_instance(tree, desired, scope.identity)
        tree.set_physical_id(instance, physical_id)
        # Stored as it really is, so that the next plan shows what it takes to match the template.
        _describe(scope, instance, desired, {**found.properties, **actual})
        instance.pins = found.pins
        transitions.enter_service(instance, seen.observed)
        transitions.promote(instance, stored)
        for needing in _add_edges(scope, instance):
            editor.journal.put(needing)
        editor.recorder.mark(path, instance, Verb.ADOPT, Status.COMPLETE, "Adopted")

    return await recorded(engine, {"command": "adopt", "path": path}, [change], carry_out, warnings)


def _describe(
    scope: Scope, instance: ResourceInstance, desired: DesiredState, properties: Properties
) -> None:
    transitions.declare(instance, declared_fields(scope, desired, instance, properties))


def _declaration(scope: Scope, path: str, new_stacks: list[ResourceInstance]) -> _Declaration:
    """Evaluate the resource at a path. Missing nested stacks on the way join the tree and `new_stacks`."""
    own, tree, (*parents, name) = OwnNames(scope), scope.observer.engine.tree, path.split("/")
    for parent, member in pairwise([*parents, name]):
        declared = scope.definition.resources.get(parent)
        if declared and is_container(declared_type(declared)) and not tree.instances(scope.stack_id, parent):
            holder = evaluate(scope, parent)
            if not scope.observer.is_waiting:
                new_stacks.append(add_instance(tree, holder, scope.identity))
                _describe(scope, new_stacks[-1], holder, holder.properties)
        outcome = scope.outcome(parent)
        if outcome.inner and outcome.expansion and member not in outcome.inner.definition.resources:
            # The template may give the group more members than it has had so far.
            outcome = scope.open(parent, outcome.instance, evaluate(scope, parent).marked, as_stored=True)
        if (inner := outcome.inner) is None:
            raise InvalidInput(f"{parent} is not a nested stack or a group.")
        scope = inner
    if name not in scope.definition.resources:
        hint = did_you_mean(name, scope.definition.resources) or "Give the template that declares it with -t."
        raise InvalidInput(Problem(f"The template has no resource {path!r}.", suggestion=hint))
    resource_type = declared_type(scope.definition.resources[name])
    if resource_type.local or is_container(resource_type):
        raise InvalidInput(f"{path} is not an object in the cloud, so there is nothing to adopt.")
    desired = evaluate(scope, name)
    if desired.external_id is not None:
        raise InvalidInput(f"{path} has an external_id. Take that out of the template, and `up` adopts it.")

    def on_miss(kind: str, text: str, at: PropertyPath, error: UnresolvedName) -> Value:
        raise InvalidInput(desired.definition.problem(str(error), at, error.suggestion))

    def on_pending(reference: Unknown) -> Value:
        raise SetpointError(f"{reference.path} has not been created.")

    names = Names(own, scope, desired, on_miss, on_pending)
    return _Declaration(scope, desired, *pin(resource_type.properties, desired.properties, {}, names.resolve))


async def _read(observer: Observer, found: _Declaration, physical_id: str) -> ResourceInstance:
    sought = stand_in(found.desired, physical_id)
    _describe(found.scope, sought, found.desired, found.properties)
    observation = await observer.read(replace(sought, pins=found.pins))
    if observation.error:
        raise SetpointError(observation.error)
    if observation.instance is None:
        raise InvalidInput(f"There is no {found.desired.type.name} with the id {shown_id(sought)!r}.")
    return observation.instance


async def _check_free(
    engine: EngineContext, path: str, seen: ResourceInstance, stored: list[ResourceInstance]
) -> None:
    check_unmanaged(engine, seen)
    for instance in stored:
        observation = await Observer(engine).read(instance)
        if instance.physical_id and (observation.instance or observation.error):
            raise InvalidInput(
                f"{path} already stands for {shown_id(instance)}. To stop managing that, use `forget`."
            )


def _comparison(found: _Declaration, seen: ResourceInstance, actual: Properties) -> tuple[Change, list[str]]:
    desired, kind, declared = found.desired, found.desired.type, found.properties
    drift = {key: value for key, value in actual.items() if not same(value, declared.get(key))}
    effects = {key: kind.effect(key, {**declared, **drift}, declared) for key in drift}
    effects = {key: effect for key, effect in effects.items() if effect > Effect.NONE}
    candidate = Candidate(seen, seen, properties=declared, effects=effects, drift=drift)
    warnings = []
    if keys := sorted(key for key, effect in effects.items() if effect > Effect.UPDATE):
        warnings.append(
            f"{desired.path} differs from the template in {', '.join(keys)}, which cannot be changed "
            "in place without loss. Change the template to match before the next `up`."
        )
    given = (
        key for key, schema in kind.properties.items() if declared.get(key) not in (None, schema.default)
    )
    if unchecked := sorted(key for key in given if key not in actual):
        warnings.append(
            f"{desired.path}: {', '.join(unchecked)} could not be checked, and will count as matching."
        )
    fate = "" if desired.definition.deletion_policy == "Retain" else ", and will be deleted with the stack"
    reason = f"{shown_id(seen)} is managed from now on{fate}"
    differences = tuple(differences_of(desired, candidate))
    return Change(
        desired.path, Action.IMPORT, reason, desired.definition.type_name, None, differences
    ), warnings


def _add_edges(scope: Scope, instance: ResourceInstance) -> Iterator[ResourceInstance]:
    """Record the dependencies to and from an adopted instance. Yields the instances that change."""
    tree = scope.observer.engine.tree
    for name, before in scope.edges.items():
        for needing in tree.instances(scope.stack_id, name)[:1]:
            if needing is instance or instance.name in before:
                needing.requires = sorted({*needing.requires, *scope.required_ids(name)})
                yield needing
