"""Octavia's own provider and worker, with no-op drivers in place of amphorae."""

import shutil
from pathlib import Path

from scripts.services.common.processes import Command
from scripts.services.common.service import Options, Service


class Octavia(Service):
    name = "octavia"
    packages = ("octavia==19.0.0",)
    service_type = "load-balancer"
    port = 29876

    def options(self) -> Options:
        return {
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

    def prepare(self) -> None:
        authority = "req -x509 -newkey rsa:2048 -nodes -subj /CN=octavia -keyout ca.key -out ca.pem"
        self.run(["openssl", *authority.split()])
        shutil.copy(Path(__file__).with_name("octavia_network.py"), self.site_packages)
        (plugin := self.site_packages / "octavia_network-1.dist-info").mkdir(exist_ok=True)
        (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: octavia-network\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text("[octavia.network.drivers]\nvips = octavia_network:Driver\n")
        (self.state / "worker.conf").write_text("[controller_worker]\nnetwork_driver = vips\n")
        self.run(self.program("octavia-db-manage", "upgrade", "head"))

    def daemons(self) -> dict[str, Command]:
        return {
            "api": self.wsgi("octavia.wsgi.api"),
            "worker": self.program("octavia-worker", "--config-file", self.state / "worker.conf"),
        }


SERVICE = Octavia()
