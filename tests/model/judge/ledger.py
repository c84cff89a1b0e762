"""What the history knows of each object: who made it, for which resource, and whether it must stay."""

from dataclasses import dataclass, field
from itertools import product

from tests.model.declared import KINDS, Named, Ref
from tests.model.judge.cloud import Cloud, link

HAND = "hand"
"""Also stands for whoever made what the cloud starts with."""


@dataclass
class Snapshot:
    """A stack's snapshot."""

    id: str
    stack: str
    design: object
    disks: dict
    """By path, the server or volume whose disk it was to save."""
    copies: dict
    """For each backup and image that it made, the id of the server or volume."""
    complete: bool
    paths: set | None = None
    """Those of the stack's resources, if it had reached its template."""


@dataclass
class Entry:
    id: str
    kind: str
    owner: str
    """A stack, or `HAND`."""
    path: str | None = None
    """Where its stack last listed it."""
    feature: str | None = None
    listed: bool = False
    ever_listed: bool = False
    twin: bool = False
    """It comes of a create that was sent twice, so no policy is for it."""
    whole: str | None = None
    """The object that it is a part of, such as the server that it was made for."""
    serves: str | None = None
    """The path of that server, which outlasts it."""
    policies: set = field(default_factory=set)
    """Its deletion policy. After an update that did not finish, it may be the old or the new one."""
    kept: str = ""
    """Why it is to stay although it has left its stack."""
    edited: bool = False
    """It was moved or adopted since the stack was last given a template."""
    in_service: bool = False
    marked: bool = False
    """A stack made it, and did not just adopt it."""
    stray: str = ""
    """Its stack, if the state that knew it is no longer in use."""
    ignored: bool = False
    """It is a stray that `--ignore-existing` has passed over."""

    def __str__(self):
        return f"{self.kind} {self.id} ({self.path or 'no resource'})"


class Ledger:
    def __init__(self, sandbox):
        self._sandbox, self.entries = sandbox, {}
        self.makers = {}
        """Who made each link and grant."""
        self.declarers = {}
        """The paths that have declared each link and grant."""
        self.snapshots = []
        self.saved_images = {}
        """For each copy of a snapshot, the image that the template gave its server or volume."""
        self.take_stock(HAND)

    def take_stock(self, actor):
        """Whatever is new is the actor's. Gives the losses since the last time."""
        before, self.cloud = getattr(self, "cloud", None), Cloud(self._sandbox)
        cloud = self.cloud
        lost = [before.restated(each) for each in self._sandbox.losses()[before.lost :]] if before else []
        gone = {each.id for each in lost if each.category == "object"}
        self.entries = {id: entry for id, entry in self.entries.items() if id not in gone}
        for id, each in cloud.objects.items():
            entry = self.entries.setdefault(id, Entry(id, each.kind, actor, marked=actor != HAND))
            entry.whole = each.ends[0] if each.ends else entry.whole
            if actor == HAND and entry.kind == "volume" and entry.whole in gone:
                entry.kept = "left behind"
        links = (each for each in cloud.holdings if each.category in ("link", "grant"))
        self.makers = {each: self.makers.get(each, actor) for each in links}
        return lost

    def read_listing(self, stack, rows, events, features):
        """`features` gives the feature of a path."""
        listed = dict(instances(rows))
        mentioned = {
            each["physical_resource_id"]: each["resource_name"]
            for each in events
            if each["resource_type"] in KINDS
        }
        for entry in self.of(stack):
            entry.listed = entry.id in listed
            entry.ever_listed |= entry.listed
            entry.path = listed.get(entry.id) or entry.path or mentioned.get(entry.id)
            entry.feature = entry.feature or features(entry.path or "")
            made = entry.listed and rows[entry.path]["resource_status"].endswith("COMPLETE")
            entry.in_service |= made and self.cloud.is_sound(entry.id)
        for each in self.makers:
            if (
                each.kind in ("port_attachment", "volume_attachment")
                and set(each.ends) <= self.entries.keys()
            ):
                server, part = (self.entries[id] for id in each.ends)
                if part.owner == stack and not part.path:
                    part.whole, part.serves = server.id, server.path
                    part.in_service |= server.in_service

    def read_links(self, declared, rows):
        for path, each in self.links(declared, rows, every_instance=True):
            self.declarers.setdefault(each, set()).add(path)

    def links(self, declared, rows, *, every_instance=False):
        """Each declared link whose ends the stack lists, with the path that declares it."""

        def ids(end):
            if isinstance(end, Ref):
                found = [rows[end.path], *rows[end.path]["replaces"]] if end.path in rows else []
                return [each["physical_resource_id"] for each in found[: None if every_instance else 1]]
            return [self.cloud.named(end.kind, end.name) if isinstance(end, Named) else end]

        for path, resource in declared.items():
            for kind, *ends in resource.links(path):
                yield from ((path, link(kind, *each)) for each in product(*map(ids, ends)))

    def of(self, stack):
        return [entry for entry in self.entries.values() if entry.owner == stack]


def instances(rows):
    """The id and the path of each object that `resources` lists."""
    for path, row in rows.items():
        for each in (row, *row["replaces"]):
            if each["resource_type"] in KINDS and each["physical_resource_id"]:
                yield each["physical_resource_id"].rpartition("/")[2], path


def outermost(entries, entry):
    """The object that this one is a part of, or else itself."""
    while entry.whole in entries:
        entry = entries[entry.whole]
    return entry
