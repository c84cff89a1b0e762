"""Subnet pools, from which subnets take their ranges."""

from ipaddress import ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import NAMED, REQUIRED, Collection, Field, bad_request, many

PREFIX_LENGTH = checks.integer(0, 128)


class SubnetPools(Collection):
    key, path, title = "subnetpool", "/subnetpools", "SubnetPool"
    extra_filters = ("ip_version",)
    fields = NAMED | {
        "prefixes": Field(many(checks.cidr), REQUIRED),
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
        return lengths | {"address_scope_id": None, "default_quota": None}

    def prepare(self, call: Call, row: Row) -> None:
        versions = {ip_network(prefix, strict=False).version for prefix in row["prefixes"]}
        if len(versions) != 1:
            kind = "PrefixVersionMismatch" if versions else "EmptySubnetPoolPrefixList"
            raise Refusal(400, "A subnet pool needs prefixes, all of one IP version.", kind)
        row["ip_version"] = version = versions.pop()
        row.setdefault("min_prefixlen", 8 if version == 4 else 64)
        row.setdefault("max_prefixlen", 32 if version == 4 else 128)
        row.setdefault("default_prefixlen", row["min_prefixlen"])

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


SUBNET_POOLS = SubnetPools()
