"""A capture from beginning to end: work it out in memory, and then store all of it in one commit."""

import re
import uuid
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.capture.adopter import Adopter
from setpoint.engine.operations.capture.candidates import Match, Resource
from setpoint.engine.operations.capture.inventory import Item, read_owners, refusal, take_inventory
from setpoint.engine.operations.capture.references import named, select
from setpoint.engine.operations.capture.search import Search
from setpoint.engine.operations.capture.template import Written, write
from setpoint.engine.operations.capture.warnings import capture_warnings, recovery_warnings
from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.scope import root_identity, root_scope
from setpoint.engine.preflight.requests import basis_of
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.refresh.prefetch import caching
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.operations import finished_adoption
from setpoint.model.plans import Action, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.resource_type import ResourceType
from setpoint.template.validation import validate


@dataclass(frozen=True)
class Capture:
    """A planned capture. Nothing is stored until `carry_out`."""

    bundle: Bundle
    tree: Tree
    basis: tuple[str, int] | None
    added: Mapping[str, ResourceInstance]
    plan: Plan
    is_complete: bool
    """Whether the next plan is empty."""

    def carry_out(self, execution: Execution) -> None:
        tree, root, revision_id = execution.engine.tree, execution.engine.tree.root, uuid.uuid4().hex
        execution.store_revision(revision_id, self.bundle, self.tree.root.validated_names)
        # No earlier template has what is adopted, so a rollback to one would delete it.
        root.revision_id, root.good_revision_id = revision_id, revision_id if self.is_complete else None
        root.description, root.deleted_at = self.tree.root.description, None
        execution.make_current(finished_adoption(root, revision_id))
        planned = self.tree.paths()
        for _, kept in tree.paths().values():
            if kept.requires != planned[kept.id][1].requires:
                kept.requires = planned[kept.id][1].requires
                execution.journal.put(kept)
        tree.nested = self.tree.nested | tree.nested
        for path, instance in self.added.items():
            instance.revision_id = revision_id
            tree.add(instance)
            execution.recorder.mark(path, instance, Verb.ADOPT, Status.COMPLETE, "Captured")
        execution.recorder.mark_root(Verb.ADOPT, Status.COMPLETE, "Captured from the cloud")


class _Described:
    """Implements `Finder` for a template that was written from the objects."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._items = items

    async def find(self, resource: Resource) -> Match | None:
        if (match := await resource.beside(self._items[resource.path].found)) is None:
            raise SetpointError(f"{resource.path} was deleted while the project was being read. Try again.")
        return match

    async def keep(self, path: str, instance: ResourceInstance) -> None: ...

    def take(self, match: Match) -> None: ...

    async def members(self, group: str, parts: Sequence[tuple[str, ResourceType]]) -> list[str]:
        return []


async def capture_project(
    engine: EngineContext,
    as_bundle: Callable[[str, str], Bundle],
    only: Sequence[str],
    ignored: Collection[str],
    *,
    by_marks: bool = False,
) -> Capture:
    """Write a template of what no stack owns. `as_bundle` is given its text and its environment's.

    With `by_marks`, what has the mark of another state or tool is left out.
    """
    if engine.tree.root.epoch:
        raise InvalidInput(
            Problem(f"There is a stack {engine.tree.root.name!r} already.", None, "Choose another name.")
        )
    engine = caching(engine)
    inventory = await take_inventory(engine, ignored, by_marks=by_marks)
    if inventory.unreadable:
        raise refusal(inventory.unreadable)
    items, warnings = select(inventory, only), [] if only else list(inventory.notes())
    while True:
        if not items:
            raise SetpointError(" ".join(["The project has nothing to capture.", *warnings]))
        written = await write(engine.cloud, items)
        bundle = as_bundle(written.template, written.environment)
        if not (unfit := _unfit(written, _errors(engine, bundle))):
            break
        for text in only:
            if why := unfit.get(named(inventory, text)):
                raise InvalidInput(f"{text} cannot be captured, since no template can have it: {why}")
        warnings += [
            f"{each.type.name} {each.found.id} is left out, since no template can have it: {why}"
            for each, why in unfit.items()
        ]
        items = [each for each in items if each not in unfit]
    adopter = Adopter(root_scope(Observer(engine), bundle), _Described(written.items))
    await adopter.run()
    capture, next_changes = await _proposal(
        engine, bundle, None, adopter, [*warnings, *capture_warnings(adopter, ignored)]
    )
    if next_changes:
        raise SetpointError(
            " ".join(
                f"The next `up` would {each.action} {each.resource}: {each.reason}." for each in next_changes
            )
        )
    return capture


async def capture_template(
    engine: EngineContext, bundle: Bundle, given: Mapping[str, str], ignored: Collection[str]
) -> Capture:
    """Find the objects of a template. `given` has the id for a path, or nothing if it has no object."""
    engine, basis = caching(engine), basis_of(engine.tree.root)
    with engine.redactor.scrubbing_problems():
        if errors := _errors(engine, bundle):
            raise InvalidInput(*errors)
        search = Search(engine, await read_owners(engine, ignored), given, ignored)
        adopter = Adopter(root_scope(Observer(engine), bundle), search)
        await adopter.run()
        if adopter.ambiguous:
            raise InvalidInput(*_ambiguities(adopter))
        known = {*adopter.missing, *(path for path, _ in engine.tree.paths().values())}
        for path in given.keys() - known:
            raise InvalidInput(
                Problem(f"The template has no resource {path!r}.", None, did_you_mean(path, known))
            )
        for match in adopter.matches.values():
            # Stored as it really is, so that the next plan shows what it takes to match the template.
            match.instance.properties = {**match.instance.properties, **match.actual}
        capture, next_changes = await _proposal(engine, bundle, basis, adopter, [])
    warnings = list(recovery_warnings(adopter, list(search.strays()), next_changes, ignored))
    if any(
        re.search(r"(get_param|Ref)\W+(OS::stack_id|AWS::StackId)", text) for text in bundle.files.values()
    ):
        warnings.append("The ids of the lost stacks are gone, so what the template makes of them is new.")
    return replace(capture, plan=engine.redactor.scrub_plan(replace(capture.plan, warnings=tuple(warnings))))


def _errors(engine: EngineContext, bundle: Bundle) -> Sequence[Problem]:
    return validate(bundle, engine.catalog, root_identity(engine.tree.root)).errors


def _unfit(written: Written, errors: Sequence[Problem]) -> dict[Item, str]:
    """The objects that have values which their types do not take, such as a protocol newer than Heat."""
    items, unfit = list(written.items.values()), {}
    for error in errors:
        if not (error.position and (number := bisect_right(written.first_lines, error.position.line))):
            raise InvalidInput(*errors)
        unfit[items[number - 1]] = error.message
    return unfit


def _ambiguities(adopter: Adopter) -> Iterator[Problem]:
    for path, each in sorted(adopter.ambiguous.items()):
        ids = ", ".join(shown_id(one.instance) or "" for one in each.matches)
        advice = f"Say which with --match {path}=ID, or with --match {path}= that it has none."
        yield Problem(f"It is not certain which object {path} has. {ids}: {each.why}.", None, advice)


async def _proposal(
    engine: EngineContext,
    bundle: Bundle,
    basis: tuple[str, int] | None,
    adopter: Adopter,
    warnings: Sequence[str],
) -> tuple[Capture, Sequence[Change]]:
    """Also gives the changes of the next plan."""
    root, observer = engine.tree.root, Observer(engine)
    root.verb, root.description = Verb.ADOPT, root_scope(observer, bundle).definition.description
    for instance in adopter.added.values():
        instance.verb, instance.status = Verb.ADOPT, Status.COMPLETE
    draft = await observer.resolve(lambda: plan_stack(root_scope(observer, bundle), OperationOptions()))
    changes = []
    for path in (path for path, _ in engine.tree.paths().values() if path in adopter.matches):
        match = adopter.matches[path]
        fate = "is external, and is only read" if match.instance.external else "is managed from now on"
        reason = f"{shown_id(match.instance)} {fate}" + (
            f"; found by {match.evidence}" if match.evidence else ""
        )
        changes.append(Change(path, Action.IMPORT, reason, match.instance.type_name))
    plan = Plan(root.name, tuple({each.resource: each for each in changes}.values()), tuple(warnings))
    return Capture(bundle, engine.tree, basis, adopter.added, plan, not draft.changes), draft.changes
