"""Magnum's API and conductor, with a driver that builds nothing."""

from lab.client import Login
from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon


class Magnum(Service):
    name = "magnum"
    packages = ("magnum==23.0.0",)
    service_type = "container-infra"
    port = 29511
    path = "/v1"

    def options(self) -> Config:
        own: Config = {
            "api": {"api_paste_config": self.venv / "etc/magnum/api-paste.ini"},
            "certificates": {"cert_manager_type": "x509keypair"},
            "conductor": {"workers": 1},
            "keystone_auth": self.login(),
            "oslo_policy": {"policy_file": self.state / "policy.yaml"},
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        (self.state / "policy.yaml").write_text('"clustertemplate:publish": "role:member"\n')
        self.run(self.program("magnum-db-manage", "upgrade"))
        glance = Login("admin").glance
        [image] = glance.get("/images?name=fedora&visibility=public")["images"]
        glance.headers["Content-Type"] = "application/openstack-images-v2.1-json-patch"
        glance.call(
            "PATCH", f"/images/{image['id']}", [{"op": "add", "path": "/os_distro", "value": "fedora"}]
        )

    def daemons(self) -> list[Daemon]:
        return [self.api("magnum.wsgi.api"), self.daemon("conductor", self.program("magnum-conductor"))]
