"""Subnet pools, from which subnets take their ranges, and the address scopes that hold pools."""

from ipaddress import collapse_addresses, ip_network
from typing import Any

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    HISTORY,
    IP_VERSION,
    NAMED,
    OWNED,
    REFERENCE,
    REQUIRED,
    Collection,
    Field,
    bad_request,
    many,
)

PREFIX_LENGTH = checks.integer(0, 128)


class AddressScopes(Collection):
    key, path, title = "address_scope", "/address-scopes", "AddressScope"
    without = HISTORY
    fields = OWNED | {
        "name": Field(checks.text(), ""),
        "shared": Field(checks.boolean, False, admin=True),
        "ip_version": IP_VERSION,
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key, "name", "shared")

    def change(self, call: Call, row: Row, changes: Row) -> None:
        if row["shared"] and changes.get("shared") is False:
            raise Refusal(400, "Shared address scope can't be unshared.", "AddressScopeUpdateError")

    def release(self, call: Call, row: Row) -> None:
        if call.cloud.subnet_pools.first("address_scope_id", row["id"]):
            raise Refusal(409, f"Subnet pools are using address scope {row['id']}.", "AddressScopeInUse")


class SubnetPools(Collection):
    key, path, title = "subnetpool", "/subnetpools", "SubnetPool"
    extra_filters = ("ip_version",)
    fields = NAMED | {
        "prefixes": Field(many(checks.cidr), REQUIRED),
        "address_scope_id": Field(REFERENCE, None),
        "default_quota": Field(checks.integer()),
        "default_prefixlen": Field(PREFIX_LENGTH),
        "min_prefixlen": Field(PREFIX_LENGTH),
        "max_prefixlen": Field(PREFIX_LENGTH),
        "shared": Field(checks.boolean, False, update=False, admin=True),
        "is_default": Field(checks.boolean, False, admin=True),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.subnet_pools

    def derived(self, call: Call, row: Row) -> Row:
        lengths = {name: str(value) for name, value in row.items() if name.endswith("_prefixlen")}
        return lengths | {name: row.get(name) for name in ("address_scope_id", "default_quota")}

    def prepare(self, call: Call, row: Row) -> None:
        versions = {ip_network(prefix, strict=False).version for prefix in row["prefixes"]}
        if len(versions) != 1:
            kind = "PrefixVersionMismatch" if versions else "EmptySubnetPoolPrefixList"
            raise Refusal(400, "A subnet pool needs prefixes, all of one IP version.", kind)
        row["ip_version"] = version = versions.pop()
        row.setdefault("min_prefixlen", 8 if version == 4 else 64)
        row.setdefault("max_prefixlen", 32 if version == 4 else 128)
        row.setdefault("default_prefixlen", row["min_prefixlen"])
        row["prefixes"] = _joined(row["prefixes"])
        if not row["min_prefixlen"] <= row["default_prefixlen"] <= row["max_prefixlen"]:
            raise Refusal(400, "Illegal prefix bounds.", "IllegalSubnetPoolPrefixBounds")
        if row.get("address_scope_id"):
            self._check_scope(call, row)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        self.prepare(call, after := row | changes)
        changes["prefixes"] = after["prefixes"]
        same_version = after["ip_version"] == row["ip_version"]
        if not same_version or _joined(row["prefixes"] + after["prefixes"]) != after["prefixes"]:
            message = "Existing prefixes must be a subset of the new prefixes."
            raise Refusal(400, message, "IllegalSubnetPoolPrefixUpdate")

    def _check_scope(self, call: Call, row: Row) -> None:
        scope = ADDRESS_SCOPES.get(call, row["address_scope_id"])
        if scope["ip_version"] != row["ip_version"]:
            kind = "IllegalSubnetPoolIpVersionAssociationToAddressScope"
            raise Refusal(400, f"Address scope {scope['id']} is of another IP version.", kind)
        others = [
            pool
            for pool in call.cloud.subnet_pools.find("address_scope_id", scope["id"])
            if pool["id"] != row["id"]
        ]
        taken = [ip_network(prefix) for pool in others for prefix in pool["prefixes"]]
        if any(ip_network(prefix).overlaps(each) for prefix in row["prefixes"] for each in taken):
            message = "Subnet pools within an address scope must have unique prefixes."
            raise Refusal(409, message, "AddressScopePrefixConflict")

    def release(self, call: Call, row: Row) -> None:
        if call.cloud.subnets.first("subnetpool_id", row["id"]):
            raise Refusal(400, "Unable to delete subnet pool: it has allocations.", "SubnetPoolDeleteError")

    def default(self, call: Call, version: int) -> Row | None:
        pools = self.reachable(call)
        return next((pool for pool in pools if pool["is_default"] and pool["ip_version"] == version), None)

    def allocate(self, call: Call, pool: Row, cidr: str | None, length: int | None) -> str:
        """The range that was asked for, or the first free one of that length."""
        if cidr and length:
            raise bad_request("subnets", "cidr and prefixlen must not be supplied together")
        wanted = ip_network(cidr, strict=False) if cidr else None
        length = wanted.prefixlen if wanted else length or pool["default_prefixlen"]
        if not pool["min_prefixlen"] <= length <= pool["max_prefixlen"]:
            kind = f"{'Min' if length < pool['min_prefixlen'] else 'Max'}PrefixSubnetAllocationError"
            raise Refusal(400, f"The pool does not give out prefixes of length {length}.", kind)
        taken = [
            ip_network(subnet["cidr"]) for subnet in call.cloud.subnets.find("subnetpool_id", pool["id"])
        ]
        for prefix in (ip_network(each, strict=False) for each in pool["prefixes"]):
            if prefix.prefixlen <= length:
                for option in [wanted] if wanted else prefix.subnets(new_prefix=length):
                    if option.overlaps(prefix) and not any(option.overlaps(each) for each in taken):
                        return str(option)
        raise Refusal(
            500, "Failed to allocate subnet: the pool has no such range free.", "SubnetAllocationError"
        )


def _joined(prefixes: list[str]) -> list[str]:
    ranges: list[Any] = [ip_network(prefix, strict=False) for prefix in prefixes]
    return [str(each) for each in collapse_addresses(ranges)]


ADDRESS_SCOPES, SUBNET_POOLS = AddressScopes(), SubnetPools()
