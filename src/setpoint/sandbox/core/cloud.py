"""All that the simulated cloud holds, and the ways in which it can be looked up."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from setpoint.sandbox.core.clock import Clock, Delays
from setpoint.sandbox.core.schedule import TRANSITIONS, Schedule
from setpoint.sandbox.core.store import Row, Store, Table

ROUTER_INTERFACE = "network:router_interface"
DEFAULT_QUOTAS = {"volume.backups": 10, "volume.backup_gigabytes": 1000, "network.router_route": 30}
UNLIMITED = -1


def new_id() -> str:
    return str(uuid.uuid4())


def stable_id(*names: str) -> uuid.UUID:
    """The same in every sandbox."""
    return uuid.uuid5(uuid.NAMESPACE_OID, "/".join(("setpoint-sandbox", *names)))


def _subnets(port: Row) -> list[str]:
    return [held["subnet_id"] for held in port["fixed_ips"]]


def _gigabytes(row: Row) -> list[str]:
    return [f"{row['project_id']}/{row['size']}"]


class Cloud:
    def __init__(self, path: Path | None, clock: Clock, delays: Delays) -> None:
        self.store = store = Store(path)
        self.clock = clock
        self.schedule = Schedule(store, clock, delays)
        self.tokens: dict[str, Row] = {}
        self.token_seconds = 86400.0
        self.withheld: set[str] = set()
        """Service types that the catalog leaves out, and Neutron extensions that are missing."""
        self.newest: dict[str, int] = {}
        """By a service's name, the minor version at which its API ends early."""
        self.page_size: int | None = None
        """If set, no listing has longer pages than this."""

        self._tables: dict[str, Table] = {}
        self.quotas = Table(store, "quota")
        self.credentials = Table(store, "application_credential", "user_id")
        self.trusts = Table(store, "trust")
        self.images = Table(store, "image", "name")

        labels = ("name", "description", "tags")
        self.networks = Table(store, "network", *labels, "shared", "router:external")
        self.subnets = Table(store, "subnet", *labels, "network_id", "subnetpool_id", "segment_id")
        self.subnet_pools = Table(store, "subnetpool", *labels, "shared", "address_scope_id")
        self.segments = Table(store, "segment", *labels, "network_id")
        self.qos_policies = Table(store, "qos_policy", *labels, "shared")
        self.ports = Table(
            store,
            "port",
            *labels,
            *("network_id", "device_id", "mac_address", "security_groups", "qos_policy_id"),
            subnet_id=_subnets,
            ip_address=lambda port: [held["ip_address"] for held in port["fixed_ips"]],
            address=lambda port: [f"{held['subnet_id']}/{held['ip_address']}" for held in port["fixed_ips"]],
            routes_for=lambda port: _subnets(port) if port["device_owner"] == ROUTER_INTERFACE else [],
        )
        self.routers = Table(store, "router", *labels)
        self.security_groups = Table(store, "security_group", *labels, "_default_of")
        self.rules = Table(store, "security_group_rule", *labels, "security_group_id", "remote_group_id")
        self.floating_ips = Table(
            store,
            "floatingip",
            *labels,
            *("port_id", "router_id", "floating_ip_address"),
            path=lambda ip: [f"{ip['router_id']}/{ip['_subnet_id']}"],
        )
        self.forwardings = Table(store, "port_forwarding", "_floatingip_id", "internal_port_id", "_router_id")
        self.vpn_services = Table(store, "vpnservice", "project_id", "router_id")
        self.trunks = Table(
            store,
            "trunk",
            *labels,
            member=lambda trunk: [each["port_id"] for each in (trunk, *trunk["sub_ports"])],
        )
        self.grants = Table(store, "rbac_policy", "object_id", "target_tenant")

        self.hosts = Table(store, "host", "zone", "service_id", "node_id")
        self.aggregates = Table(store, "aggregate", "name")
        self.memberships = Table(store, "aggregate_member", "host", "aggregate_id")
        self.migrations = Table(store, "migration", "instance_uuid", "source_compute", "dest_compute")
        self.providers = Table(store, "resource_provider", "name", "root", "parent")
        self.consumers = Table(store, "consumer", provider=lambda consumer: list(consumer["allocations"]))
        self.traits = Table(store, "trait")
        self.flavors = Table(store, "flavor", "name")
        self.key_pairs = Table(store, "keypair", "user_id")
        self.server_groups = Table(store, "server_group")
        self.servers = Table(
            store,
            "server",
            *("tags", "host", "group_id", "reservation_id"),
            cores=lambda server: [f"{server['project_id']}/{server['flavor']['vcpus']}"],
            ram=lambda server: [f"{server['project_id']}/{server['flavor']['ram']}"],
            placed=lambda server: [f"{server['group_id']}/{server['host']}"] if server["group_id"] else [],
        )
        self.deleted_servers = Table(store, "deleted_server", "tags")

        self.volume_zones = Table(store, "volume_zone")
        self.volume_types = Table(store, "volume_type", "name")
        self.volumes = Table(
            store,
            "volume",
            *("name", "status", "volume_type_id"),
            gigabytes=_gigabytes,
            metadata=lambda volume: [f"{key}={value}" for key, value in volume["metadata"].items()],
        )
        self.attachments = Table(store, "volume_attachment", "server_id", "volume_id")
        self.snapshots = Table(store, "snapshot", "name", "volume_id", gigabytes=_gigabytes)
        self.backups = Table(store, "backup", "name", "volume_id", gigabytes=_gigabytes)
        self.messages = Table(store, "message", "resource_uuid")

    def table(self, kind: str, *fields: str) -> Table:
        """For a kind that only one service knows of."""
        if kind not in self._tables:
            self._tables[kind] = Table(self.store, kind, *fields)
        return self._tables[kind]

    def tables(self) -> dict[str, Table]:
        shared = {table.kind: table for table in vars(self).values() if isinstance(table, Table)}
        return shared | self._tables

    def catch_up(self, *, everything: bool = False) -> None:
        """Finish the transitions that are due."""
        for job in self.schedule.take_due(everything=everything):
            TRANSITIONS[job["name"]](self, job)

    def quota(self, project_id: str, name: str) -> int:
        """The limit named like `compute.cores`, or `UNLIMITED`."""
        row = self.quotas.get(f"{project_id}/{name}")
        return int(row["limit"]) if row else DEFAULT_QUOTAS.get(name, UNLIMITED)

    def set_quota(self, project_id: str, name: str, limit: int) -> None:
        id = f"{project_id}/{name}"
        self.quotas.save(self.quotas.get(id) or self.quotas.add({"id": id}), limit=limit)

    def reset_quotas(self, project_id: str, service: str, names: Iterable[str]) -> None:
        for row in self.quotas.find_any("id", (f"{project_id}/{service}.{name}" for name in names)):
            self.quotas.remove(row)
