"""`adopt`: an existing object becomes a resource, after it has been compared with the template."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import add_instance
from setpoint.engine.operations.edits import Edit, recorded
from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.credentials import declared_fields
from setpoint.engine.plan.decision import stand_in
from setpoint.engine.plan.desired import Wanted, evaluate
from setpoint.engine.plan.differences import differences_of
from setpoint.engine.plan.names import Names
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.pins import Pins, PropertyPath, pin
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import Setting
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.redaction import shown_id
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Adoptable
from setpoint.model.cloud import UnresolvedName
from setpoint.model.plans import Action, Change
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import Instance, Status, Verb
from setpoint.model.resource_type import Effect
from setpoint.model.values import Properties, Unknown, Value, same


@dataclass(frozen=True)
class _Declaration:
    scope: Scope
    wanted: Wanted
    properties: dict[str, Value]
    pins: Pins


async def adopt(setting: Setting, path: str, physical_id: str, bundle: Bundle | None = None) -> Edit:
    """`bundle` declares the resource, if the stored template does not. A stack with none keeps it."""
    tree, observer = setting.tree, Observer(setting)
    if bundle is None and tree.root.revision_id is None:
        raise InvalidInput(f"Stack {tree.root.name} has no template. Give one with -t.")
    top = root_scope(observer, bundle or setting.store.revision(cast(str, tree.root.revision_id)))
    stacks: list[Instance] = []
    try:
        with setting.redactor.scrubbing_problems():
            found = await observer.settle(lambda: _declaration(top, path, stacks))
    except InvalidInput:
        raise
    except SetpointError as error:
        raise InvalidInput(f"{path} cannot be adopted yet: {error}") from None

    scope, wanted = found.scope, found.wanted
    seen = await _read(observer, found, physical_id)
    stored = tree.instances(scope.stack_id, wanted.definition.name)
    await _check_free(setting, path, seen, stored)
    kind = wanted.type
    actual = kind.actual_properties(seen) if isinstance(kind, Adoptable) else kind.live_properties(seen)
    change, warnings = _comparison(found, seen, actual)

    def carry_out(execution: Execution) -> None:
        if bundle and tree.root.revision_id is None:
            execution.store_revision(revision_id := uuid.uuid4().hex, bundle)
            tree.root.revision_id, tree.root.description = revision_id, top.definition.description
            execution.recorder.mark_root(Verb.ADOPT, Status.COMPLETE, f"Started by adopting {path}")
        for each in stacks:
            execution.recorder.mark(tree.path_of(each), each, Verb.ADOPT, Status.COMPLETE, "Adopted")
        instance = add_instance(tree, wanted, scope.identity)
        tree.set_physical_id(instance, physical_id)
        # Stored as it really is, so that the next plan shows what it takes to match the template.
        _describe(scope, instance, wanted, {**found.properties, **actual})
        instance.pins = found.pins
        transitions.enter_service(instance, seen.observed)
        transitions.promote(instance, stored)
        for needing in _add_edges(scope, instance):
            execution.journal.put(needing)
        execution.recorder.mark(path, instance, Verb.ADOPT, Status.COMPLETE, "Adopted")

    return await recorded(setting, {"command": "adopt", "path": path}, [change], carry_out, warnings)


def _describe(scope: Scope, instance: Instance, wanted: Wanted, properties: Properties) -> None:
    transitions.declare(instance, declared_fields(scope, wanted, instance, properties))


def _declaration(scope: Scope, path: str, new_stacks: list[Instance]) -> _Declaration:
    """The nested stacks on the way that do not exist yet are added to the tree, and to `new_stacks`."""
    own, tree, (*parents, name) = OwnNames(scope), scope.observer.setting.tree, path.split("/")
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
    wanted = evaluate(scope, name)
    if wanted.external_id is not None:
        raise InvalidInput(f"{path} has an external_id. Take that out of the template, and `up` adopts it.")

    def on_miss(kind: str, text: str, at: PropertyPath, error: UnresolvedName) -> Value:
        raise InvalidInput(wanted.definition.problem(str(error), at, error.suggestion))

    def on_pending(reference: Unknown) -> Value:
        raise SetpointError(f"{reference.path} has not been created.")

    names = Names(own, scope, wanted, on_miss, on_pending)
    return _Declaration(scope, wanted, *pin(resource_type.properties, wanted.properties, {}, names.resolve))


async def _read(observer: Observer, found: _Declaration, physical_id: str) -> Instance:
    sought = stand_in(found.wanted, physical_id)
    _describe(found.scope, sought, found.wanted, found.properties)
    sighting = await observer.read(replace(sought, pins=found.pins))
    if sighting.error:
        raise SetpointError(sighting.error)
    if sighting.instance is None:
        raise InvalidInput(f"There is no {found.wanted.type.name} with the id {shown_id(sought)!r}.")
    return sighting.instance


async def _check_free(setting: Setting, path: str, seen: Instance, stored: list[Instance]) -> None:
    check_unmanaged(setting, seen)
    for instance in stored:
        sighting = await Observer(setting).read(instance)
        if instance.physical_id and (sighting.instance or sighting.error):
            raise InvalidInput(
                f"{path} already stands for {shown_id(instance)}. To let go of that, use `forget`."
            )


def _comparison(found: _Declaration, seen: Instance, actual: Properties) -> tuple[Change, list[str]]:
    wanted, kind, declared = found.wanted, found.wanted.type, found.properties
    drift = {key: value for key, value in actual.items() if not same(value, declared.get(key))}
    effects = {key: kind.effect(key, {**declared, **drift}, declared) for key in drift}
    effects = {key: effect for key, effect in effects.items() if effect > Effect.NONE}
    candidate = Candidate(seen, seen, properties=declared, effects=effects, drift=drift)
    warnings = []
    if keys := sorted(key for key, effect in effects.items() if effect > Effect.UPDATE):
        warnings.append(
            f"{wanted.path} differs from the template in {', '.join(keys)}, which cannot be changed in place "
            "without loss. Change the template to match before the next `up`."
        )
    given = (
        key for key, schema in kind.properties.items() if declared.get(key) not in (None, schema.default)
    )
    if unchecked := sorted(key for key in given if key not in actual):
        warnings.append(
            f"{wanted.path}: {', '.join(unchecked)} could not be checked, and will count as matching."
        )
    fate = "" if wanted.definition.deletion_policy == "Retain" else ", and will be deleted with the stack"
    reason = f"{shown_id(seen)} is managed from now on{fate}"
    differences = tuple(differences_of(wanted, candidate))
    return Change(
        wanted.path, Action.IMPORT, reason, wanted.definition.type_name, None, differences
    ), warnings


def _add_edges(scope: Scope, instance: Instance) -> Iterator[Instance]:
    """Between it and the resources that it needs or that need it. Gives those that have changed."""
    tree = scope.observer.setting.tree
    for name, before in scope.edges.items():
        for needing in tree.instances(scope.stack_id, name)[:1]:
            if needing is instance or instance.name in before:
                needed = (each.id for other in before for each in tree.instances(scope.stack_id, other)[:1])
                needing.requires = sorted({*needing.requires, *needed})
                yield needing
