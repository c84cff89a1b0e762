"""Finds the objects of a template's resources by what Setpoint leaves on them, without the state."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from setpoint.engine.operations.capture.adopter import Ambiguous
from setpoint.engine.operations.capture.candidates import Match, Resource
from setpoint.engine.operations.capture.inventory import refusal
from setpoint.engine.operations.capture.owners import Owners
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import GENERATED_NAME, has_form, mark_of, name_form, stem
from setpoint.engine.state.redaction import shown_id
from setpoint.model.capabilities import Discoverable, Naming
from setpoint.model.capture import Found
from setpoint.model.cloud import CloudError, UnresolvedName
from setpoint.model.marks import Listed, mark_in
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import leaves

_MANY = 5
_MEMBER = re.compile(r"(?<=-)[a-z2-7]{12}(?=-)")
_BY_PROPERTIES = "its properties"
_BY_NAME = "its name alone"


class _Listing:
    """The objects of one type that no stack owns."""

    def __init__(
        self, kind: ResourceType, listed: Sequence[Listed], is_marked: Callable[[Listed], bool]
    ) -> None:
        marked = list(filter(is_marked, listed))
        self.marked_with_no_name = tuple(each.id for each in marked if not each.name)
        self.marked_with_given_names = tuple(
            each.id for each in marked if not GENERATED_NAME.fullmatch(each.name)
        )
        self.all, self._limit = listed, Naming.of(kind).name_limit
        self.by_name: dict[str, list[Listed]] = defaultdict(list)
        self._by_stem: dict[str, list[Listed]] = defaultdict(list)
        for each in listed:
            self.by_name[each.name].append(each)
            self._by_stem[stem(each.name, self._limit)].append(each)

    def generated_for(self, stack: str, path: str) -> list[Listed]:
        form = name_form(stack, path, self._limit)
        return [each for each in self._by_stem[stem(form, self._limit)] if has_form(each.name, form)]


class Search:
    """Implements `Finder`. `given` has the id that the user has named for a path, or nothing for none."""

    def __init__(
        self, engine: EngineContext, owners: Owners, given: Mapping[str, str], ignored: Collection[str]
    ) -> None:
        self._engine, self._owners, self._given, self._ignored = engine, owners, given, ignored
        self._mark = mark_of(engine.tree.root)
        self._listings: dict[str, asyncio.Future[_Listing]] = {}
        self._showing: dict[tuple[str, ...], asyncio.Future[dict[str, list[str]]]] = {}
        self._taken: dict[tuple[str, str | None], Match] = {}

    def take(self, match: Match) -> None:
        self._taken[self._engine.identity(match.instance)] = match

    async def keep(self, path: str, instance: ResourceInstance) -> None:
        if self._given.get(path, instance.physical_id) != instance.physical_id:
            advice = f"To stop managing that, run `setpoint forget {self._engine.tree.root.name} {path}`."
            raise InvalidInput(Problem(f"{path} already stands for {shown_id(instance)}.", None, advice))
        if self._is_readable(kind := self._engine.type_of(instance)):
            with self._naming_the_service(kind):
                await self._listing(kind)  # So that a successor which an old state lacks is among the strays.

    def _is_readable(self, kind: ResourceType) -> bool:
        return not kind.service or (
            kind.service not in self._ignored and self._engine.cloud.offers(kind.service)
        )

    @contextmanager
    def _naming_the_service(self, kind: ResourceType) -> Iterator[None]:
        try:
            yield
        except CloudError as error:
            raise refusal({kind.service: self._engine.redactor.scrub(str(error))}) from None

    def strays(self) -> Iterator[tuple[str, str]]:
        """The type and the id of each object that has the stack's mark, and is no resource's."""
        taken = {each.found.id for each in self._taken.values()}
        for kind, listing in sorted(self._listings.items()):
            yield from (
                (kind, each.id)
                for each in listing.result().all
                if self._is_marked(each) and each.id not in taken
            )

    async def members(self, group: str, parts: Sequence[tuple[str, ResourceType]]) -> list[str]:
        """Those that the user has named, and those whose names are part of their objects' generated ones."""
        inside = (
            path.removeprefix(f"{group}/")
            for path, id_ in self._given.items()
            if id_ and path.startswith(f"{group}/")
        )
        names = {each.partition("/")[0] for each in inside}
        for end, kind in (each for each in parts if self._is_readable(each[1])):
            with self._naming_the_service(kind):
                listed = (await self._listing(kind)).all
            limit = Naming.of(kind).name_limit
            for each in (each for each in listed if self._is_marked(each) or not mark_in(each.token or "")):
                for member in _MEMBER.findall(each.name):
                    form = name_form(self._engine.tree.root.name, f"{group}/{member}{end}", limit)
                    # A name that was cut to its limit may no longer tell the member, or the group.
                    is_whole = len(form) < limit or f"{group.rpartition('/')[2]}-" in form
                    if member in form and has_form(each.name, form) and is_whole:
                        names.add(member)
        return sorted(names)

    async def find(self, resource: Resource) -> Match | None:
        kind = resource.desired.type
        if resource.path in self._given:
            return await self._as_given(resource, self._given[resource.path])
        if not self._is_readable(kind):
            return None
        with self._naming_the_service(kind):
            if (ids := await self._identified(resource)) is not None:
                return await self._one_of(resource, ids, _BY_PROPERTIES, is_proof=True)
            return await self._by_marks(resource, await self._listing(kind))

    async def _identified(self, resource: Resource) -> list[str] | None:
        """The ids that the properties give, or None if the marks have to tell."""
        kind, instance = resource.desired.type, resource.instance
        schemas = (kind.properties[key] for key in resource.unknown if key in kind.properties)
        if any(each.required or each.refers_to or not (each.updatable or each.secret) for each in schemas):
            return None  # Without that value they would mean another object.
        try:
            ids = await Discoverable.of(kind).identify(ReadingContext(self._engine, instance))
        except UnresolvedName:
            return []
        # In an old state, the resource may have this id for a link that has been made again since.
        stale = {each.physical_id for each in self._engine.tree.instances(instance.stack_id, instance.name)}
        return (
            None
            if ids is None
            else [each for each in ids if each in stale or not self._owners.of(kind, each)]
        )

    async def _as_given(self, resource: Resource, object_id: str) -> Match | None:
        if not object_id:
            return None
        if owner := self._owners.of(resource.desired.type, object_id):
            raise InvalidInput(f"{object_id} cannot be {resource.path}, since it belongs to {owner}.")
        if (match := await resource.beside(Found(object_id, "", {}))) is None:
            raise InvalidInput(
                f"{resource.path}: there is no {resource.desired.type.name} with the id {object_id!r}."
            )
        if other := self._holder(match):
            raise InvalidInput(f"{object_id} cannot be both {other.resource.path} and {resource.path}.")
        return replace(match, evidence="your choice")

    async def _by_marks(self, resource: Resource, listing: _Listing) -> Match | None:
        kind, name = resource.desired.type, resource.instance.properties.get("name")
        if not (name and isinstance(name, str)):
            named = await self._with_tokens(
                kind, listing.generated_for(self._engine.tree.root.name, resource.path)
            )
            # Stack `a-b` with a resource `c` generates the same names as stack `a` with `b-c`.
            if generated := [
                each for each in named if self._is_marked(each) or not mark_in(each.token or "")
            ]:
                return await self._one_of(
                    resource, [each.id for each in generated], "its generated name", is_proof=True
                )
            ids = (
                listing.marked_with_given_names if "name" in resource.unknown else listing.marked_with_no_name
            )
            return await self._one_of(resource, ids, "its mark and its properties", is_proof=False)
        lister, named = Discoverable.of(kind), await self._with_tokens(kind, listing.by_name[name.strip()])
        # The tokens of version 0.1 have no mark.
        if ours := [
            each.id for each in named if self._is_marked(each) or (each.token and not mark_in(each.token))
        ]:
            return await self._one_of(resource, ours, "its mark and its name", is_proof=True)
        unmarked = [each.id for each in named if not each.token]
        has_room = (
            kind.carries_token(resource.instance)
            or type(lister).unlisted_token is not Discoverable.unlisted_token
        )
        if has_room and (matches := await self._existing(resource, unmarked)):
            raise Ambiguous(matches, "has its name, but not the stack's mark", is_ours=False)
        return await self._one_of(resource, unmarked, _BY_NAME, is_proof=True)

    async def _with_tokens(self, kind: ResourceType, listed: Sequence[Listed]) -> list[Listed]:
        lister, cloud = Discoverable.of(kind), self._engine.cloud
        return [
            replace(each, token=each.token or await lister.unlisted_token(cloud, each.id)) for each in listed
        ]

    async def _existing(self, resource: Resource, ids: Sequence[str]) -> list[Match]:
        found = await asyncio.gather(
            *(resource.beside(Found(each, "", {})) for each in ids if each not in self._given.values())
        )
        return [each for each in found if each]

    async def _one_of(
        self, resource: Resource, ids: Sequence[str], evidence: str, *, is_proof: bool
    ) -> Match | None:
        """Among several, or without proof, only an object that has the resource's properties counts."""
        for tried in dict.fromkeys([await self._likeliest(resource, tuple(ids)), tuple(ids)]):
            matches = await self._existing(resource, tried)
            if fitting := [each for each in matches if not each.differences]:
                break
        matches = fitting if fitting or not is_proof else matches
        free = [each for each in matches if not self._holder(each)]
        if len(free) > 1:
            raise Ambiguous(free, "each fits it")
        if free and free[0].differences and evidence in (_BY_PROPERTIES, _BY_NAME):
            why = f"has no mark, and differs in {', '.join(free[0].differences)}"
            raise Ambiguous(free, why, is_ours=False)
        if free and evidence == _BY_NAME:
            raise Ambiguous(free, "has its name, but no room for a mark that would prove it", is_ours=False)
        if free:
            return replace(free[0], evidence=evidence)
        for match in matches:
            other = self._holder(match)
            # A link may be declared twice. Otherwise the first resource was no better a fit than this one.
            if other and evidence == _BY_PROPERTIES:
                return None
            if other and not match.differences and len(match.actual) >= len(other.actual):
                raise Ambiguous([match], f"fits both it and {other.resource.path}", is_ours=False)
        return None

    async def _likeliest(self, resource: Resource, ids: tuple[str, ...]) -> tuple[str, ...]:
        """Of many, those that show an id which the resource refers to, which saves comparing all."""

        async def by_text() -> dict[str, list[str]]:
            showing = defaultdict(list)
            for match in await self._existing(resource, ids):
                for text in {each for each in leaves(match.instance.observed) if isinstance(each, str)}:
                    showing[text].append(match.found.id)
            return showing

        if len(ids) < _MANY:
            return ids
        if ids not in self._showing:
            self._showing[ids] = asyncio.ensure_future(by_text())
        showing, tree = await self._showing[ids], self._engine.tree
        referred_to = (
            each
            for each in leaves(resource.instance.properties)
            if isinstance(each, str) and tree.holders(each)
        )
        groups = sorted((showing[each] for each in referred_to if each in showing), key=len)
        return tuple(groups[0]) if groups else ids

    def _holder(self, match: Match) -> Match | None:
        return self._taken.get(self._engine.identity(match.instance))

    def _is_marked(self, listed: Listed) -> bool:
        return bool(listed.token and listed.token.startswith(self._mark) and not listed.copied)

    async def _listing(self, kind: ResourceType) -> _Listing:
        async def read() -> _Listing:
            listed = await Discoverable.of(kind).existing(self._engine.cloud)
            free = (
                each
                for each in listed
                if not (each.copied or self._owners.of(kind, each.id, each.name, each.token))
            )
            return _Listing(kind, sorted(free, key=lambda each: each.id), self._is_marked)

        if kind.name not in self._listings:
            self._listings[kind.name] = asyncio.ensure_future(read())
        return await self._listings[kind.name]
