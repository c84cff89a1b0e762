"""Starts compute hosts, and takes them out of Nova."""

from lab.client import Login
from lab.database import sql
from lab.processes import Daemon, remove, run, start, stop, tool
from lab.settings import DATA


def start_hosts(hosts: list[Daemon]) -> None:
    """Start computes. One whose service record was deleted rejoins as a new, empty host."""
    known = sql("SELECT host FROM nova.services WHERE deleted=0").split()
    for host in hosts:
        if host.name not in known:
            host.stop(grace=0)
            remove(DATA / host.name)
        (DATA / host.name / "instances").mkdir(parents=True, exist_ok=True)
    start(hosts)
    mapped = sql("SELECT host FROM nova_api.host_mappings").split()
    if any(host.name not in mapped for host in hosts):
        run(tool("nova-manage", "nova", "cell_v2", "discover_hosts", "--by-service"))


def remove_hosts(hosts: list[Daemon]) -> None:
    """Stop computes, and delete the services of those that hold no server."""
    stop(hosts, grace=3)
    names, occupied = {host.name for host in hosts}, sql("SELECT host FROM nova.instances WHERE deleted=0")
    if names.isdisjoint(sql("SELECT host FROM nova.services WHERE deleted=0").split()):
        return
    nova = Login("admin").nova
    for service in nova.get("/os-services?binary=nova-compute")["services"]:
        if service["host"] in names and service["host"] not in occupied.split():
            nova.delete(f"/os-services/{service['id']}")
