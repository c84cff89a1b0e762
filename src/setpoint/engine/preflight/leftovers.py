"""Objects that a stack made and that its state does not know, because it was lost or is an older copy."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from setpoint.engine.plan.decision import stand_in
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import RANDOM, has_form, mark_of, name_form, stem
from setpoint.engine.state.tree import Tree
from setpoint.model.capabilities import Discoverable, Naming
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.marks import Clues, Listed, mark_in
from setpoint.model.problems import SetpointError, first_few
from setpoint.model.records import ResourceInstance, RootStack
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties

_MOST_NAMED = 20
_SECONDS_FOR_A_REGION = 15
_NOT_ALLOWED = (400, 403, 405, 501)


@dataclass(frozen=True)
class Leftover:
    id: str
    type_name: str
    path: str | None
    """The path of the resource that it seems to have been made for."""
    region: str
    has_token: bool


class Sought(NamedTuple):
    type: ResourceType
    path: str
    properties: Properties
    by_name_alone: bool = False
    """It is to be made with no room for a token, so a namesake may or may not be the stack's."""


def to_be_made(creates: Sequence[DesiredState]) -> list[Sought]:
    return [Sought(each.type, each.path, each.properties, _by_name_alone(each)) for each in creates]


def _by_name_alone(desired: DesiredState) -> bool:
    lister = type(Discoverable.of(desired.type))
    if not desired.properties.get("name") or lister.unlisted_token is not Discoverable.unlisted_token:
        return False
    return not desired.type.carries_token(stand_in(desired, ""))


def stored(engine: EngineContext) -> list[Sought]:
    instances = engine.tree.walk(engine.tree.root.id)
    return [Sought(engine.type_of(each), path, each.properties) for path, each in instances]


@dataclass
class Search:
    found: list[Leftover] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The errors of listings that should have worked."""
    warnings: list[str] = field(default_factory=list)
    has_foreign_mark: bool = False
    """An object has the stack's mark and was not made from this state, though it may have been adopted."""


async def find_leftovers(engine: EngineContext, sought: Sequence[Sought]) -> Search:
    """Search for leftovers by what the cloud can filter. For a new stack, in every region.

    Not every object has the stack's mark, so one that has it and is unknown here is reason to read the
    whole project.
    """
    search = await _search(engine, sought, narrowly=True)
    return (
        await _search(engine, sought, narrowly=False) if search.has_foreign_mark or search.found else search
    )


async def _search(engine: EngineContext, sought: Sequence[Sought], *, narrowly: bool) -> Search:
    search, root = Search(), engine.tree.root
    marked: list[Listed] = []
    kinds: dict[str, list[Sought]] = {}
    for desired in sought:
        kinds.setdefault(Naming.of(desired.type).alias_of or desired.type.name, []).append(desired)
    suspects: dict[str, tuple[Listed, Leftover]] = {}
    namesakes: dict[str, tuple[Listed, Leftover]] = {}

    async def look(cloud: Cloud, group: Sequence[Sought]) -> None:
        kind, region = group[0].type, cloud.login.region
        if kind.service and not cloud.offers(kind.service):
            return
        try:
            lister = Discoverable.of(kind)
            listed = await (
                lister.narrowed(cloud, _clues(root, group)) if narrowly else lister.existing(cloud)
            )
            listed = await _with_tokens(cloud, listed, group)
        except CloudError as error:
            minor = error.status in _NOT_ALLOWED or region != root.region
            text = f"Could not look for this stack's earlier objects of type {kind.name}: {error}"
            (search.warnings if minor else search.failures).append(engine.redactor.scrub(text))
            return
        marked.extend(each for each in listed if each.marked and not each.copied)
        for each, path in _suspects(root, listed, group):
            suspects.setdefault(each.id, (each, Leftover(each.id, kind.name, path, region, bool(each.token))))
        names = _declared_names([each for each in group if each.by_name_alone and cloud is engine.cloud])
        for each in (each for each in listed if each.name in names and not each.token):
            namesakes[each.id] = each, Leftover(each.id, kind.name, names[each.name], region, False)

    async def look_in(region: str) -> None:
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_REGION), engine.cloud.for_region(region) as there:
                await asyncio.gather(*(look(there, group) for group in kinds.values()))
        except (TimeoutError, SetpointError):
            search.warnings.append(f"Could not look for this stack's earlier objects in region {region}.")

    await asyncio.gather(*(look(engine.cloud, group) for group in kinds.values()))
    if kinds and not root.epoch:
        await asyncio.gather(*map(look_in, engine.cloud.login.other_regions))
    if marked:
        tokens, names = _issued(engine.tree)
        search.has_foreign_mark = any(each.token not in tokens and each.name not in names for each in marked)
    found = list(_unknown(engine, list(suspects.values())))
    if not all(each.has_token for each in found) and await _heat_runs(engine.cloud, root):
        found = [each for each in found if each.has_token]
    elsewhere = engine.store.managed_by_other_states([each.id for each in found], root)
    for database in sorted(set(elsewhere.values())):  # Another state manages these: no leftovers.
        search.warnings.append(
            f"The state in database {database} manages a stack {root.name} in this project too. "
            "This is another one."
        )
    found = [each for each in found if each.id not in elsewhere]
    if doubtful := list(_unknown(engine, [each for id_, each in namesakes.items() if id_ not in suspects])):
        search.warnings.append(
            f"The project already has objects with names that the template gives: {_listed(root, doubtful)}. "
            "They have no room for a mark, so new ones are made beside them. If they are this stack's, "
            f"take them over first with `setpoint capture {root.name} -t FILE`."
        )
    search.found = sorted(found, key=lambda each: (each.path or "~", each.id))
    return search


def describe(root: RootStack, found: Sequence[Leftover]) -> str:
    return (
        f"The project already has objects that look like those of stack {root.name}, and that this state "
        f"does not know: {_listed(root, found)}."
    )


def _listed(root: RootStack, found: Sequence[Leftover]) -> str:
    """Lists objects by id, since a name may be secret."""

    def one(each: Leftover) -> str:
        where = "" if each.region == root.region else f" in region {each.region}"
        return f"{each.type_name} {each.id}{where}" + (f" (for {each.path})" if each.path else "")

    return first_few([one(each) for each in found], _MOST_NAMED)


def _clues(root: RootStack, group: Sequence[Sought]) -> Clues:
    limit = Naming.of(group[0].type).name_limit
    starts = {name_form(root.name, each.path, limit).partition(RANDOM)[0] for each in group}
    # A name that was cut to its limit has lost the stack's.
    prefixes = {f"{root.name}-" if each.startswith(f"{root.name}-") else each for each in starts}
    return Clues(mark_of(root), frozenset(prefixes), frozenset(_declared_names(group)), not root.epoch)


async def _with_tokens(cloud: Cloud, listed: Sequence[Listed], group: Sequence[Sought]) -> list[Listed]:
    kind, declared = group[0].type, _declared_names(group)
    return [
        replace(each, token=await Discoverable.of(kind).unlisted_token(cloud, each.id))
        if each.name in declared and not each.token
        else each
        for each in listed
    ]


def _declared_names(group: Sequence[Sought]) -> dict[str, str]:
    """The names that the template gives, each with its resource's path."""
    given = ((desired.properties.get("name"), desired.path) for desired in group)
    return {name: path for name, path in given if name and isinstance(name, str)}


def _suspects(
    root: RootStack, listed: Sequence[Listed], group: Sequence[Sought]
) -> Iterator[tuple[Listed, str | None]]:
    """The likely leftovers: by a token's prefix, else a generated name, or a token and a declared name."""
    mark, names = mark_of(root), _Names(root, group)
    for each in listed:
        if each.copied:
            continue
        generated, declared = names.generated(each.name), names.declared.get(each.name)
        if each.token and mark_in(each.token):
            if each.token.startswith(mark):
                yield each, generated or declared
        elif generated or (declared and each.token):
            yield each, generated or declared


class _Names:
    """Finds the resource that a name belongs to, without comparing it with each resource."""

    def __init__(self, root: RootStack, group: Sequence[Sought]) -> None:
        self.declared = _declared_names(group)
        self._limit = Naming.of(group[0].type).name_limit
        self._forms: dict[str, list[tuple[str, str]]] = {}
        for desired in group:
            form = name_form(root.name, desired.path, self._limit)
            self._forms.setdefault(stem(form, self._limit), []).append((form, desired.path))

    def generated(self, name: str) -> str | None:
        return next(
            (path for form, path in self._forms.get(stem(name, self._limit), ()) if has_form(name, form)),
            None,
        )


def _unknown(engine: EngineContext, suspects: Sequence[tuple[Listed, Leftover]]) -> Iterator[Leftover]:
    """The suspects that no stack knows. The state is reread, since a running operation may have made some."""
    store, root = engine.store, engine.tree.root
    suspects = _not_in(engine.tree, suspects)
    if suspects:
        for _, each in _not_in(Tree(store.read_stack(root)), suspects):
            if not store.holders(each.id, root) and not store.was_retained(each.id):
                yield each


def _not_in(tree: Tree, suspects: Sequence[tuple[Listed, Leftover]]) -> list[tuple[Listed, Leftover]]:
    """The suspects that the tree lacks. An unconfirmed create has no id, so tokens and names count too."""
    if not suspects:
        return []
    tokens, names = _issued(tree)
    parts = {part for each in _instances(tree) for part in each.parts.values()}
    return [
        (each, leftover)
        for each, leftover in suspects
        if not (tree.holders(each.id) or each.id in parts or each.token in tokens or each.name in names)
    ]


def _instances(tree: Tree) -> list[ResourceInstance]:
    unconfirmed = [each.instance for each in tree.unconfirmed_creates.values()]
    return [each for _, each in tree.walk(tree.root.id)] + unconfirmed


def _issued(tree: Tree) -> tuple[set[str], set[str]]:
    """The tokens and the generated names of the tree's instances."""
    instances = _instances(tree)
    return {each.token for each in instances}, {each.physical_name for each in instances}


async def _heat_runs(cloud: Cloud, root: RootStack) -> bool:
    """Whether Heat has a stack of this name, whose objects have generated names of the same form."""
    if cloud.offers("orchestration"):
        with suppress(CloudError):
            stacks = await cloud.service("orchestration").listing("/stacks", "stacks", {"name": root.name})
            return any(
                each["stack_name"] == root.name and each.get("project") in (None, root.project_id)
                for each in stacks
            )
    return False
