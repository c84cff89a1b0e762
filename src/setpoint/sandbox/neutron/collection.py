"""What all of Neutron's resources share: fields, ownership, quotas and revisions."""

import copy
from dataclasses import dataclass
from typing import Any

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Routes
from setpoint.sandbox.core.cloud import UNLIMITED, Cloud, new_id
from setpoint.sandbox.core.store import Row, Table, public
from setpoint.sandbox.keystone.policy import may_change, may_read

route = Routes()
REQUIRED: Any = object()
UNSET: Any = object()
"""The default of a field that the resource fills in itself, or goes without."""
GENERATED = ("id", "status", "tags", "created_at", "updated_at", "revision_number")
HISTORY = ("tags", "created_at", "updated_at", "revision_number")
OWNERSHIP = ("project_id", "tenant_id")
_EXTENSION_OF = {
    "allowed_address_pairs": "allowed-address-pairs",
    "binding:vnic_type": "binding",
    "distributed": "dvr",
    "dns_domain": "dns-integration",
    "dns_name": "dns-integration",
    "ha": "l3-ha",
    "normalized_cidr": "security-groups-normalized-cidr",
    "port_security_enabled": "port-security",
    "qos_policy_id": "qos",
    "stateful": "stateful-security-group",
}
"""The fields that are unknown while their extension is withheld."""


@dataclass(frozen=True)
class Field:
    check: checks.Check
    default: Any = UNSET
    create: bool = True
    update: bool = True
    admin: bool = False
    """Only an administrator may change it, or create with another value than the default."""
    hidden: bool = False
    """Only an administrator sees it."""


def admin_only(check: checks.Check, default: Any = UNSET, *, update: bool = True) -> Field:
    return Field(check, default, update=update, admin=True, hidden=True)


def many(item: checks.Check, *, unique: bool = True) -> checks.Check:
    """A list, for which null stands for the empty one."""
    return lambda value: checks.list_of(item, unique=unique)([] if value is None else value)


def invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def bad_request(resource: str, reason: str) -> Refusal:
    return Refusal(400, f"Bad {resource} request: {reason}.", "BadRequest")


def forbidden(rule: str) -> Refusal:
    return Refusal(403, f"rule:{rule} is disallowed by policy", "PolicyNotAuthorized")


def _withheld(call: Call) -> list[str]:
    aliases = call.cloud.withheld
    return [name for name, alias in _EXTENSION_OF.items() if alias in aliases] if aliases else []


def is_granted(call: Call, row: Row, action: str = "access_as_shared") -> bool:
    """Whether an RBAC policy opens this to the caller's project."""
    grants = call.cloud.grants.find("object_id", row["id"])
    return any(
        each["action"] == action and each["target_tenant"] in (call.project_id, "*") for each in grants
    )


OWNER = Field(checks.text(), update=False)
OWNED = {"project_id": OWNER, "tenant_id": OWNER}
STANDARD = OWNED | {"description": Field(checks.text(), "")}
NAMED = STANDARD | {"name": Field(checks.text(), "")}
IP_VERSION = Field(lambda value: checks.one_of(4, 6)(checks.integer()(value)), REQUIRED, update=False)
REFERENCE = checks.optional(checks.identifier)
ROUTES = many(
    checks.record({"destination": checks.cidr, "nexthop": checks.address}, ["destination", "nexthop"])
)


class Collection:
    """A kind of resource. Subclasses declare fields and override the hooks at the end."""

    key: str
    path: str
    title: str
    """As in the error `NetworkNotFound`."""
    fields: dict[str, Field]
    extra_filters: tuple[str, ...] = ()
    for_admins = False
    """Nobody else may create one."""
    not_filters: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    """The standard fields that it does not have."""

    @property
    def plural(self) -> str:
        return self.path.rpartition("/")[2].replace("-", "_")

    def get(self, call: Call, id: str) -> Row:
        row = self.table(call.cloud).get(id)
        if row is None or not self.visible(call, row):
            raise Refusal(404, f"{self.title} {id} could not be found.", f"{self.title}NotFound")
        if not self.readable(call, row):
            raise Refusal(404, "The resource could not be found.", "HTTPNotFound")
        if call.method != "GET" and not may_change(call):
            raise forbidden(f"{'delete' if call.method == 'DELETE' else 'update'}_{self.key}")
        return row

    def get_own(self, call: Call, id: str, action: str) -> Row:
        row = self.get(call, id)
        if not call.owns(row):
            raise forbidden(f"{action}_{self.key}")
        return row

    def create(self, call: Call, given: Row, **private: object) -> Row:
        row = self._checked(call, given, creating=True) | private
        if (self.for_admins and not call.admin) or not may_change(call):
            raise forbidden(f"create_{self.key}")
        owner = row.pop("tenant_id", None) or row.get("project_id") or call.project_id
        if owner != call.project_id and not call.admin:
            raise Refusal(
                400, "Only an administrator may name another project as 'project_id' or 'tenant_id'."
            )
        for name, field in self.fields.items():
            if name not in row and field.default is REQUIRED:
                raise Refusal(400, f"Failed to parse request. Required attribute '{name}' not specified")
            if name not in row and field.default is not UNSET:
                row[name] = copy.deepcopy(field.default)
        now = call.cloud.clock.stamp()
        row |= {"id": new_id(), "project_id": owner, "tags": [], "created_at": now, "updated_at": now}
        row["revision_number"] = 1
        self._check_quota(call.cloud, str(owner))
        self.prepare(call, row)
        self.table(call.cloud).add(row)
        self.created(call, row)
        return row

    def update(self, call: Call, row: Row, given: Row) -> Row:
        changes = self._checked(call, given, creating=False)
        self.change(call, row, changes)
        return self.touch(call.cloud, row | changes)

    def delete(self, call: Call, row: Row) -> None:
        self.release(call, row)
        self.table(call.cloud).remove(row)
        for grant in call.cloud.grants.find("object_id", row["id"]):
            call.cloud.grants.remove(grant)

    def touch(self, cloud: Cloud, row: Row, **changes: object) -> Row:
        """Save as a new revision."""
        revision = row["revision_number"] + 1
        return self.table(cloud).save(
            row, updated_at=cloud.clock.stamp(), revision_number=revision, **changes
        )

    def view(self, call: Call, row: Row) -> Row:
        shown = public(row) | {"tenant_id": row["project_id"]} | self.derived(call, row)
        for name in self.without:
            del shown[name]
        if not call.admin:
            for name, field in self.fields.items():
                if field.hidden:
                    shown.pop(name, None)
        for name in _withheld(call):
            shown.pop(name, None)
        return shown

    def _checked(self, call: Call, given: Row, *, creating: bool) -> Row:
        known = {*self.fields, *GENERATED}.difference(_withheld(call))
        if unknown := [name for name in given if name not in known]:
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        result = {}
        for name, value in given.items():
            field = self.fields.get(name)
            if creating and not (field and field.create):
                raise Refusal(400, f"Attribute '{name}' not allowed in POST")
            if field is None or not (creating or field.update):
                raise Refusal(400, f"Cannot update read-only attribute {name}")
            try:
                result[name] = field.check(value)
            except ValueError as error:
                if field.check is checks.boolean:
                    raise invalid(str(error)) from None
                raise Refusal(400, f"Invalid input for {name}. Reason: {error}.") from None
            if field.admin and not call.admin and not (creating and result[name] == field.default):
                raise forbidden(f"{'create' if creating else 'update'}_{self.key}:{name}")
        return result

    def _check_quota(self, cloud: Cloud, project_id: str) -> None:
        limit = cloud.quota(project_id, f"network.{self.key}")
        if limit != UNLIMITED and self.table(cloud).count("project_id", project_id) >= limit:
            raise Refusal(409, f"Quota exceeded for resources: ['{self.key}'].", "OverQuota")

    def table(self, cloud: Cloud) -> Table:
        raise NotImplementedError

    def visible(self, call: Call, row: Row) -> bool:
        return call.owns(row) or bool(row.get("shared")) or is_granted(call, row)

    def readable(self, call: Call, row: Row) -> bool:
        """Whether the policy lets the caller read what is `visible` to the project."""
        return may_read(call) or bool(row.get("shared") or row.get("router:external"))

    def reachable(self, call: Call) -> list[Row]:
        """At least all that a user who is no administrator can see."""
        table = self.table(call.cloud)
        granted = [
            grant["object_id"]
            for grant in call.cloud.grants.find_any("target_tenant", [call.project_id, "*"])
        ]
        shared = table.find("shared", True) if table.indexes("shared") else []
        return table.find("project_id", call.project_id) + shared + table.find_any("id", granted)

    def derived(self, call: Call, row: Row) -> Row:
        """Fields that are computed when the resource is shown."""
        return {}

    def prepare(self, call: Call, row: Row) -> None:
        """Check and complete a resource that is about to be stored."""

    def created(self, call: Call, row: Row) -> None:
        """Make what comes with a new resource."""

    def change(self, call: Call, row: Row, changes: Row) -> None:
        """Check and complete the changes, and do what they entail."""

    def release(self, call: Call, row: Row) -> None:
        """Refuse a delete, or clear away what goes with the resource."""
