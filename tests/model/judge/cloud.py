"""All that exists in the sandbox at one moment, in the terms of the judge."""

from setpoint.sandbox.core.holdings import Holding, holdings_of

_NOT_JUDGED = ("trust", "quota")
"""The service's leave to act for a user, and the limits that a history sets."""
COPIES = ("image", "backup", "snapshot")


class Cloud:
    def __init__(self, sandbox):
        stored = sandbox.rows()
        self.lost = len(sandbox.losses())
        self.rows = {_id(kind, row["id"]): row for kind, row in stored if holdings_of(kind, row)}
        held = (each for kind, row in stored for each in holdings_of(kind, row))
        self.holdings = {each for each in map(self.restated, held) if each.kind not in _NOT_JUDGED}
        self.listed_volumes = [
            (row["server_id"], row["volume_id"]) for kind, row in stored if kind == "volume_attachment"
        ]
        self.objects = {each.id: each for each in self.holdings if each.category == "object"}

    def restated(self, holding):
        """A key pair goes by its name, and a rule that opens a port is a link of its group."""
        row = self.rows.get(holding.id, {})
        if holding.kind == "security_group_rule" and row.get("port_range_min"):
            return link("rule", *holding.ends, str(row["port_range_min"]))
        if holding.kind == "security_group" and row.get("_default_of"):
            return holding._replace(ends=(row["_default_of"],))
        return holding._replace(id=_id(holding.kind, holding.id))

    def named(self, kind, name):
        return next(
            id for id, each in self.objects.items() if (each.kind, self.rows[id].get("name")) == (kind, name)
        )

    def is_sound(self, id):
        return id in self.objects and self.rows[id].get("status", "").lower() not in (
            "error",
            "error_restoring",
            "build",
            "creating",
        )

    @property
    def half_restored(self):
        return [id for id, row in self.rows.items() if row.get("status") == "error_restoring"]

    def source_of(self, id):
        """The backup or the image with which this volume's or server's disk was last overwritten or made."""
        return self.rows[id].get("_backup_id") or self.rows[id].get("image_id")

    def has_copy_of(self, id, among):
        copies = (
            self.rows[each] for each in among if each in self.objects and self.objects[each].kind in COPIES
        )
        return any(
            id in (row.get("volume_id"), row.get("instance_uuid"))
            and row["status"] in ("available", "active")
            for row in copies
        )


def link(kind, *ends):
    if kind == "role":
        return Holding("grant", kind, ends=tuple(sorted(ends)))
    return Holding("link", kind, ends=ends)


def _id(kind, id):
    return str(id).partition("/")[2] if kind == "keypair" else str(id)
