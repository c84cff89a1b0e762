"""Blazar with two small compute hosts of its own, of which it is given the first.

They are disabled in Nova, since a lease on a host deletes whatever server happens to be there.
"""

from lab import options
from lab.client import Api, Login
from lab.configuration import write_ini
from lab.daemons import LEASED_HOSTS
from lab.database import sql
from lab.extras.service import Service
from lab.hosts import remove_hosts, start_hosts
from lab.options import Config, merge
from lab.processes import Daemon
from lab.settings import DATA, ETC, IP, PASSWORD, PORTS, SMALL_COMPUTES

FREE_POOL = "freepool"


class Blazar(Service):
    name = "blazar"
    packages = ("blazar==18.0.0",)
    service_type = "reservation"
    port = 21234
    path = "/v1"
    in_all = False

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {
                "os_auth_host": IP,
                "os_auth_port": PORTS["keystone"],
                "os_admin_username": self.name,
                "os_admin_password": PASSWORD,
                "os_admin_project_name": "service",
            },
            "manager": {"plugins": "physical.host.plugin,virtual.instance.plugin"},
            "nova": {"aggregate_freepool_name": FREE_POOL},
        }
        return merge(super().options(), own)

    def environment(self) -> dict[str, str]:
        return super().environment() | {"OS_BLAZAR_CONFIG_DIR": str(self.state)}

    def prepare(self) -> None:
        self.run(self.program("blazar-db-manage", "upgrade", "head"))
        self._start_hosts()

    def daemons(self) -> list[Daemon]:
        return [
            *LEASED_HOSTS,
            self.daemon("manager", self.program("blazar-manager")),
            self.api("blazar.wsgi.api"),
        ]

    def up(self) -> None:
        if (self.state / "ready").exists():
            self._start_hosts()
        super().up()
        nova, blazar = self._apis()
        if not _free_pools(nova):
            nova.create("/os-aggregates", "aggregate", name=FREE_POOL)
        if not blazar.get("/os-hosts")["hosts"]:
            blazar.post("/os-hosts", name=LEASED_HOSTS[0].name)

    def down(self) -> None:
        """The hosts will come back under other ids, so nothing that is made of them is kept."""
        if all(daemon.pid for daemon in self.daemons()):
            nova, blazar = self._apis()
            # Blazar deletes a lease with its maker's trust, which goes with a test's user.
            sql("UPDATE blazar.leases SET trust_id=(SELECT MAX(trust_id) FROM blazar.computehosts)")
            for path, key in (("/leases", "leases"), ("/os-hosts", "hosts")):
                for each in blazar.get(path)[key]:
                    blazar.delete(f"{path}/{each['id']}")
            for pool in _free_pools(nova):
                nova.delete(f"/os-aggregates/{pool}")
        super().down()
        remove_hosts(LEASED_HOSTS)

    def _apis(self) -> tuple[Api, Api]:
        admin = Login("admin")
        return admin.nova, Api(self.url + self.path, {"X-Auth-Token": admin.token})

    def _start_hosts(self) -> None:
        names, small = [host.name for host in LEASED_HOSTS], options.build()[SMALL_COMPUTES[0]]
        for name in names:
            own: Config = {"DEFAULT": {"host": name, "state_path": DATA / name}}
            write_ini(ETC / f"{name}.conf", merge(small, own), ["nova", name])
        start_hosts(LEASED_HOSTS)
        nova = Login("admin").nova
        for service in nova.get("/os-services?binary=nova-compute")["services"]:
            if service["host"] in names:
                nova.put(f"/os-services/{service['id']}", status="disabled")


def _free_pools(nova: Api) -> list[int]:
    return [each["id"] for each in nova.get("/os-aggregates")["aggregates"] if each["name"] == FREE_POOL]
