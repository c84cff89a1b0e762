"""The edits that turn the aggregates of a cloud into the wanted ones, in an order that Nova accepts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

ZONE_KEY = "availability_zone"
LONGEST = 255
_KEY = re.compile(r"[a-zA-Z0-9\-_:. ]{1,255}")


@dataclass(frozen=True)
class Aggregate:
    name: str
    id: int = 0
    uuid: str = ""
    zone: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    """Without the zone."""
    hosts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Wanted:
    """The desired state of an aggregate. A field that is None is not managed; an empty zone means none."""

    name: str
    zone: str | None = None
    metadata: Mapping[str, str] | None = None
    hosts: frozenset[str] | None = None
    absent: bool = False


@dataclass(frozen=True)
class Edit:
    verb: Literal["create", "metadata", "zone", "join", "leave", "delete"]
    aggregate: str
    value: str = ""
    """The zone or the host."""
    metadata: tuple[tuple[str, str | None], ...] = ()
    """None deletes a key."""


@dataclass(frozen=True)
class Refusal:
    message: str
    aggregate: str
    host: str | None = None


def bad_name(text: str, *, zone: bool = False) -> str | None:
    """Why Nova would refuse this as the name of an aggregate or a zone."""
    if not 0 < len(text) <= LONGEST:
        return f"must have 1 to {LONGEST} characters"
    if text != text.strip() or not text.isprintable():
        return "must be printable, with no space at either end"
    return "cannot contain a colon" if zone and ":" in text else None


def bad_metadata(metadata: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each key that Nova would refuse, with the reason."""
    seen: dict[str, str] = {ZONE_KEY: ZONE_KEY}
    for key, value in metadata.items():
        if not _KEY.fullmatch(key):
            yield key, f"The metadata key '{key}' must be 1 to {LONGEST} letters, digits, spaces or -_:."
        elif (earlier := seen.setdefault(key.lower(), key)) != key:
            yield key, f"The metadata keys '{earlier}' and '{key}' differ only by case"
        elif len(value) > LONGEST:
            yield key, f"The value of '{key}' is over Nova's limit of {LONGEST} characters"


def differences(present: Mapping[str, Aggregate], wanted: Sequence[Wanted]) -> list[Edit]:
    """The edits that reach the wanted aggregates, unsorted. `in_order` sorts them."""
    return [edit for each in wanted for edit in _edits(present.get(each.name), each)]


def _edits(now: Aggregate | None, wanted: Wanted) -> Iterator[Edit]:
    name = wanted.name
    if wanted.absent:
        if now:
            yield from (Edit("leave", name, host) for host in sorted(now.hosts))
            yield Edit("delete", name)
        return
    if now is None:
        yield Edit("create", name, wanted.zone or "")
        now = Aggregate(name, zone=wanted.zone)
    if wanted.zone is not None and wanted.zone != (now.zone or ""):
        yield Edit("zone", name, wanted.zone)
    if wanted.metadata is not None:
        written = {key: value for key, value in wanted.metadata.items() if now.metadata.get(key) != value}
        dropped = [key for key in now.metadata if key not in wanted.metadata]
        # Nova's database ignores case, so a key's old spelling must be gone before its new one is written.
        spellings = {key.lower() for key in written}
        if respelled := tuple((key, None) for key in dropped if key.lower() in spellings):
            yield Edit("metadata", name, metadata=respelled)
        if rest := (*written.items(), *((key, None) for key in dropped if key.lower() not in spellings)):
            yield Edit("metadata", name, metadata=rest)
    if wanted.hosts is not None:
        yield from (Edit("join", name, host) for host in sorted(wanted.hosts - now.hosts))
        yield from (Edit("leave", name, host) for host in sorted(now.hosts - wanted.hosts))


def hosts_at_stake(present: Mapping[str, Aggregate], edits: Sequence[Edit]) -> set[str]:
    """The hosts whose zone these edits may change, so that it matters whether they hold servers."""
    zoned = {name for name, aggregate in present.items() if aggregate.zone}
    zoned |= {edit.aggregate for edit in edits if edit.verb in ("create", "zone") and edit.value}
    moved = {edit.value for edit in edits if edit.verb in ("join", "leave") and edit.aggregate in zoned}
    return moved.union(*(present[edit.aggregate].hosts for edit in edits if edit.verb == "zone"))


def hosts_in_two_zones(present: Mapping[str, Aggregate], wanted: Sequence[Wanted]) -> Iterator[Refusal]:
    """A refusal for each host that would be in two zones, if an aggregate of `wanted` is to blame."""
    declared = {each.name for each in wanted}
    ends = [(name, each.zone, each.hosts) for name, each in present.items() if name not in declared]
    for each in wanted:
        now = present.get(each.name) or Aggregate(each.name)
        if not each.absent:
            ends.append((each.name, each.zone or now.zone, now.hosts if each.hosts is None else each.hosts))
    first: dict[str, tuple[str, str]] = {}
    for name, zone, hosts in ends:
        for host in sorted(hosts) if zone else ():
            other_zone, other = first.setdefault(host, (zone or "", name))
            if other_zone != zone and name in declared:
                places = f"{other_zone} (aggregate {other}) and {zone} (aggregate {name})"
                yield Refusal(f"Host {host} would be in two zones: {places}", name, host)


def in_order(
    present: Mapping[str, Aggregate], edits: Sequence[Edit], occupied: Collection[str]
) -> tuple[list[Edit], list[Refusal]]:
    """Metadata comes before members and joining before leaving, so that isolation never lapses.

    Only a host that changes its zone leaves first. `occupied` are the hosts that hold servers.
    """
    rehearsal = _Rehearsal(present, edits, occupied)
    rehearsal.take("create")
    rehearsal.take("metadata")
    while rehearsal.take("zone") + rehearsal.take("join") or rehearsal.take("leave", zoned_only=True):
        pass
    rehearsal.take("leave")
    rehearsal.take("delete")
    refusals = (rehearsal.refusal(edit) for edit in rehearsal.waiting)
    return rehearsal.done, [refusal for refusal in refusals if refusal and refusal.message]


class _Rehearsal:
    """Plays edits against Nova's rules. Releases before Nova 30 would allow some, and strand servers."""

    def __init__(
        self, present: Mapping[str, Aggregate], edits: Sequence[Edit], occupied: Collection[str]
    ) -> None:
        self.waiting, self._occupied = list(edits), occupied
        self.done: list[Edit] = []
        self._zone = {name: each.zone or "" for name, each in present.items()}
        self._rezoning = {edit.aggregate for edit in edits if edit.verb == "zone"}
        self._members = defaultdict(set, {name: set(each.hosts) for name, each in present.items()})
        self._joined: defaultdict[str, set[str]] = defaultdict(set)
        for name, each in present.items():
            for host in each.hosts:
                self._joined[host].add(name)

    def take(self, verb: str, *, zoned_only: bool = False) -> int:
        """Make each edit of this kind that is allowed now, and count them."""
        before, left = len(self.done), []
        for edit in self.waiting:
            zoned = self._zone.get(edit.aggregate) or edit.aggregate in self._rezoning
            if edit.verb == verb and (zoned or not zoned_only) and not self.refusal(edit):
                self._make(edit)
            else:
                left.append(edit)
        self.waiting = left
        return len(self.done) - before

    def _make(self, edit: Edit) -> None:
        name = edit.aggregate
        if edit.verb in ("create", "zone"):
            self._zone[name] = edit.value
            self._rezoning.discard(name)
        elif edit.verb == "join":
            self._members[name].add(edit.value)
            self._joined[edit.value].add(name)
        elif edit.verb == "leave":
            self._members[name].discard(edit.value)
            self._joined[edit.value].discard(name)
        self.done.append(edit)

    def refusal(self, edit: Edit) -> Refusal | None:
        """Why Nova would refuse the edit now. No message if it only waits for another refused edit."""
        name = edit.aggregate
        if edit.verb == "zone":
            return self._zone_refusal(name, edit.value)
        if (edit.verb == "delete" and self._members[name]) or (
            edit.verb == "join" and name in self._rezoning
        ):
            return Refusal("", name)
        if edit.verb not in ("join", "leave") or not (zone := self._zone[name]):
            return None
        host, others = edit.value, self._other_zones(edit.value, name)
        if host in self._occupied and zone not in others:
            verb = "joining" if edit.verb == "join" else "leaving"
            message = f"Host {host} holds servers, which {verb} zone {zone} (aggregate {name}) would strand"
            return Refusal(f"{message}. Drain it first", name, host)
        if edit.verb == "join" and others - {zone}:
            return Refusal(
                f"Host {host} cannot join zone {zone} while it is in {min(others - {zone})}", name, host
            )
        return None

    def _zone_refusal(self, name: str, zone: str) -> Refusal | None:
        if not zone:
            return Refusal(
                f"Nova cannot take the zone away from aggregate {name}. Make a new aggregate", name
            )
        for host in sorted(self._members[name]):
            change = f"Changing the zone of aggregate {name} to {zone}"
            if host in self._occupied:
                return Refusal(f"{change} would strand the servers on {host}. Drain it first", name)
            if others := self._other_zones(host, name) - {zone}:
                message = f"{change} would put {host} in two zones, since it is also in {min(others)}"
                return Refusal(f"{message}. Take it out of one aggregate first", name)
        return None

    def _other_zones(self, host: str, but: str) -> set[str]:
        return {self._zone[name] for name in self._joined[host] if name != but} - {""}
