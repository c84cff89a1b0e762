"""A compute host: one row for its service and its hypervisor, and a provider in Placement."""

from setpoint.sandbox.core.api import Refusal
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.placement import ledger

DEFAULT_ZONE = "nova"


def register(
    cloud: Cloud, name: str, vcpus: int = 16_000, ram: int = 2**26, disk: int = 2**22, **fields: object
) -> Row:
    """By default it is too large to fill. `mapped=False` hides its hypervisor, `cell_down` all of it."""
    host = {
        "id": name,
        "zone": DEFAULT_ZONE,
        "service_id": new_id(),
        "node_id": new_id(),
        "node_name": name,
        "disabled": False,
        "disabled_reason": None,
        "forced_down": False,
        "stopped_at": None,
        "mapped": True,
        "cell_down": False,
    } | fields
    inventories = {
        "VCPU": ledger.inventory(vcpus, allocation_ratio=4.0),
        "MEMORY_MB": ledger.inventory(ram, reserved=512),
        "DISK_GB": ledger.inventory(disk),
    }
    # Names are unique, so a provider that was left behind keeps a reinstalled host from having one.
    if not cloud.providers.first("name", host["node_name"]):
        traits = ["COMPUTE_NODE", "COMPUTE_VOLUME_EXTEND"]
        ledger.add_provider(
            cloud, str(host["node_id"]), str(host["node_name"]), inventories=inventories, traits=traits
        )
    return cloud.hosts.add(host)


def stop(cloud: Cloud, name: str) -> None:
    cloud.hosts.save(cloud.hosts[name], stopped_at=cloud.clock.stamp(NAIVE))


def start(cloud: Cloud, name: str) -> None:
    if (host := cloud.hosts.get(name)) is None:
        register(cloud, name)
        return
    cloud.hosts.save(host, stopped_at=None)
    for migration in release_evacuated(cloud, host):
        cloud.migrations.save(migration, status="completed")


def evacuations(cloud: Cloud, host: Row) -> list[Row]:
    """Those that the host has not yet cleaned up after."""
    return [each for each in cloud.migrations.find("source_compute", host["id"]) if each["status"] == "done"]


def release_evacuated(cloud: Cloud, host: Row) -> list[Row]:
    done = evacuations(cloud, host)
    for migration in done:
        held = ledger.held_by(cloud, migration["instance_uuid"])
        held.pop(host["node_id"], None)
        ledger.assign(cloud, migration["instance_uuid"], held, migration)
    return done


def is_up(host: Row) -> bool:
    return not (host["stopped_at"] or host["forced_down"])


def require_up(cloud: Cloud, name: str) -> None:
    if not is_up(cloud.hosts[name]):
        raise Refusal(409, "Service is unavailable at this time.")


def _demand(server: Row) -> dict[str, int]:
    flavor = server["flavor"]
    disk = (flavor["disk"] if server["image_id"] else 0) + flavor["ephemeral"]
    demand = {"VCPU": flavor["vcpus"], "MEMORY_MB": flavor["ram"], "DISK_GB": disk}
    specs = flavor["extra_specs"].items()
    demand |= {
        key[10:]: int(value)
        for key, value in specs
        if key.startswith("resources:") and str(value).isdecimal()
    }
    return {name: amount for name, amount in demand.items() if amount}


def _offer(cloud: Cloud, host: Row, server: Row) -> ledger.Allocations | None:
    specs = server["flavor"]["extra_specs"].items()
    traits = [
        ("" if value == "required" else "!") + key[6:] for key, value in specs if key.startswith("trait:")
    ]
    return ledger.offer(cloud, host["node_id"], _demand(server), traits)


def takes(cloud: Cloud, host: Row, server: Row) -> bool:
    return not host["disabled"] and is_up(host) and host["mapped"] and _offer(cloud, host, server) is not None


def allocate(cloud: Cloud, server: Row) -> None:
    """It holds its resources where it is now, and nowhere else. It keeps what a migration claimed there."""
    held, host = ledger.held_by(cloud, server["id"]), cloud.hosts.get(server["host"])
    ledger.assign(cloud, server["id"], {}, server)
    if host:
        here = {id: amounts for id, amounts in held.items() if cloud.providers[id]["root"] == host["node_id"]}
        allocations = here or _offer(cloud, host, server) or {host["node_id"]: _demand(server)}
        ledger.assign(cloud, server["id"], allocations, server)
