"""Flavors and availability zones, and the profiles behind them. Only an administrator changes these."""

import json

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.octavia.collection import FORBIDDEN, KINDS, TEXT, Collection, table


def check_provider(name: str) -> None:
    if name not in ("amphora", "octavia"):
        raise Refusal(400, f"Provider '{name}' is not enabled.")


class _Administered(Collection):
    used_by: tuple[str, str]
    """The kind whose objects name one of these, and their field that does."""

    def check(self, call: Call, row: Row) -> None:
        raise NotImplementedError

    def refuse_if_used(self, call: Call, row: Row) -> None:
        key, field = self.used_by
        if any(user[field] == row["id"] for user in table(call.cloud, key).all()):
            raise Refusal(409, f"{self.title} {row['id']} is in use and cannot be modified.")

    def add(self, call: Call, row: Row) -> Row:
        _require_admin(call)
        self.check(call, row)
        return table(call.cloud, self.key).add(row)

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        _require_admin(call)
        self.check(call, row | changes)
        return table(call.cloud, self.key).save(row, **changes)

    def remove(self, call: Call, row: Row) -> None:
        _require_admin(call)
        self.refuse_if_used(call, row)
        table(call.cloud, self.key).remove(row)


def _require_admin(call: Call) -> None:
    if not call.admin:
        raise Refusal(403, FORBIDDEN)


class _Offering(_Administered):
    defaults = {"enabled": True}

    def visible(self, call: Call, row: Row) -> bool:
        return True

    def check(self, call: Call, row: Row) -> None:
        KINDS[self.parent].get(call, row[f"{self.key}_profile_id"])
        if any(
            each["_seq"] != row.get("_seq") for each in table(call.cloud, self.key).find("name", row["name"])
        ):
            raise Refusal(409, f"A {self.title.lower()} of {row['name']} already exists.")


class Flavors(_Offering):
    key, plural, title, path = "flavor", "flavors", "Flavor", "/lbaas/flavors"
    parent, used_by = "flavorprofile", ("loadbalancer", "flavor_id")
    fixed = {"flavor_profile_id": checks.identifier}
    changeable = {"name": checks.text(), "description": TEXT, "enabled": checks.boolean}
    required = ("name", "flavor_profile_id")


class Zones(_Offering):
    key, plural, title = "availability_zone", "availability_zones", "Availability Zone"
    path = "/lbaas/availabilityzones"
    parent, used_by = "availability_zone_profile", ("loadbalancer", "availability_zone")
    fixed = {"name": checks.text(), "availability_zone_profile_id": checks.identifier}
    changeable = {"description": TEXT, "enabled": checks.boolean}
    required = tuple(fixed)

    def add(self, call: Call, row: Row) -> Row:
        return super().add(call, row | {"id": row["name"]})

    def view(self, call: Call, row: Row) -> Row:
        return {field: row[field] for field in (*self.fixed, *self.changeable)}


class _Profiles(_Administered):
    data_field: str

    def visible(self, call: Call, row: Row) -> bool:
        return call.admin

    def check(self, call: Call, row: Row) -> None:
        check_provider(row["provider_name"])
        try:
            json.loads(row[self.data_field])
        except ValueError:
            raise Refusal(
                400, f"{row[self.data_field]} is not a valid option for {self.data_field}"
            ) from None

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        if changes.keys() - {"name"}:
            self.refuse_if_used(call, row)
        return super().change(call, row, changes)


class FlavorProfiles(_Profiles):
    key, plural, title, path = "flavorprofile", "flavorprofiles", "Flavor profile", "/lbaas/flavorprofiles"
    data_field, used_by = "flavor_data", ("flavor", "flavor_profile_id")
    changeable = {"name": checks.text(), "provider_name": checks.text(), data_field: checks.text(4096)}
    required = tuple(changeable)


class ZoneProfiles(_Profiles):
    key, plural = "availability_zone_profile", "availability_zone_profiles"
    title, path = "Availability Zone Profile", "/lbaas/availabilityzoneprofiles"
    data_field, used_by = "availability_zone_data", ("availability_zone", "availability_zone_profile_id")
    changeable = {"name": checks.text(), "provider_name": checks.text(), data_field: checks.text(4096)}
    required = tuple(changeable)
