"""Ironic with fake hardware: the nodes `node1` and `node2`, and the port group `bond1` on the first."""

from dataclasses import replace

from lab.client import Api, Login
from lab.database import sql
from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon

FAKED = ("boot", "deploy", "management", "power")


class Ironic(Service):
    name = "ironic"
    packages = ("ironic==39.0.0",)
    service_type = "baremetal"
    port = 26385

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {
                "enabled_hardware_types": "fake-hardware",
                **{f"enabled_{each}_interfaces": "fake" for each in FAKED},
                **{
                    f"enabled_{each}_interfaces": f"no-{each}"
                    for each in ("bios", "firmware", "inspect", "raid", "vendor")
                },
                "enabled_network_interfaces": "noop",
                "default_network_interface": "noop",
                "rpc_transport": "oslo",
            },
            "dhcp": {"dhcp_provider": "none"},
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        self.run(self.program("ironic-dbsync", "create_schema"))

    def daemons(self) -> list[Daemon]:
        def has_drivers(_: Daemon) -> bool:
            return sql("SELECT COUNT(*) FROM ironic.conductor_hardware_interfaces") != "0"

        conductor = replace(self.daemon("conductor", self.program("ironic-conductor")), probe=has_drivers)
        return [conductor, self.api("ironic.wsgi.api")]

    def finish(self) -> None:
        headers = {"X-Auth-Token": Login("admin").token, "X-OpenStack-Ironic-API-Version": "latest"}
        api = Api(f"{self.url}/v1", headers)
        first, _ = (api.post("/nodes", name=name, driver="fake-hardware") for name in ("node1", "node2"))
        api.post("/portgroups", name="bond1", node_uuid=first["uuid"])
