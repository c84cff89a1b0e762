"""Manila with its own dummy driver, twice: with share servers and without. Nothing can be mounted."""

from lab.client import Api, Login
from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon

BACKENDS = {"plain": False, "with_servers": True}


class Manila(Service):
    name = "manila"
    packages = ("manila==23.0.1",)
    service_type = "sharev2"
    port = 28786
    path = "/v2"

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {
                "api_paste_config": self.venv / "etc/manila/api-paste.ini",
                "enabled_share_backends": ",".join(BACKENDS),
                "default_share_type": "default",
                "periodic_fuzzy_delay": 0,
            },
            "neutron": self.login(),
            "admin_network": {
                "network_api_class": "manila.network.standalone_network_plugin.StandaloneNetworkPlugin",
                "standalone_network_plugin_gateway": "192.0.2.1",
                "standalone_network_plugin_mask": 24,
            },
        }
        backends: Config = {
            name: {
                "share_driver": "manila.tests.share.drivers.dummy.DummyDriver",
                "share_backend_name": name,
                "driver_handles_share_servers": has_servers,
                "admin_network_config_group": "admin_network",
                "dummy_driver_default_driver_method_delay": 0,
                "dummy_driver_driver_methods_delays": "do_setup:0",
            }
            for name, has_servers in BACKENDS.items()
        }
        return merge(super().options(), own, backends)

    def prepare(self) -> None:
        self.run(self.program("manila-manage", "db", "sync"))

    def daemons(self) -> list[Daemon]:
        workers = [self.daemon(name, self.program(f"manila-{name}")) for name in ("scheduler", "share")]
        return [*workers, self.api("manila.wsgi.api")]

    def finish(self) -> None:
        api = Api(self.url + self.path, {"X-Auth-Token": Login("admin").token})
        for name, has_servers in (("default", False), ("with-servers", True)):
            specs = {"driver_handles_share_servers": has_servers, "create_share_from_snapshot_support": True}
            api.create("/types", "share_type", name=name, extra_specs=specs)
