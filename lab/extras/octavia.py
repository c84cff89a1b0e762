"""Octavia's own provider and worker, with no-op drivers in place of amphorae."""

from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon


class Octavia(Service):
    name = "octavia"
    packages = ("octavia==19.0.0",)
    service_type = "load-balancer"
    port = 29876

    def options(self) -> Config:
        own: Config = {
            "controller_worker": {
                "workers": 1,
                "client_ca": self.state / "ca.pem",
                "amphora_driver": "amphora_noop_driver",
                "compute_driver": "compute_noop_driver",
                "image_driver": "image_noop_driver",
                # For the API, which checks subnets and makes the VIP's port.
                "network_driver": "allowed_address_pairs_driver",
            },
            "certificates": {
                "ca_certificate": self.state / "ca.pem",
                "ca_private_key": self.state / "ca.key",
            },
            "oslo_messaging": {"topic": "octavia_prov"},
            "service_auth": self.login(),
            "neutron": self.login(),
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        authority = "req -x509 -newkey rsa:2048 -nodes -subj /CN=octavia -keyout ca.key -out ca.pem"
        self.run(["openssl", *authority.split()])
        (self.state / "worker.conf").write_text("[controller_worker]\nnetwork_driver = lab\n")
        self.run(self.program("octavia-db-manage", "upgrade", "head"))

    def daemons(self) -> list[Daemon]:
        worker = self.program("octavia-worker", "--config-file", self.state / "worker.conf")
        return [self.api("octavia.wsgi.api"), self.daemon("worker", worker)]
