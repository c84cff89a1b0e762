"""Zaqar's HTTP API, with its queues in a Redis of its own. There is no websocket."""

from pathlib import Path

from lab.extras.service import Service
from lab.install import install_debian_packages
from lab.options import Config, merge
from lab.processes import Daemon
from lab.settings import IP, PASSWORD

REDIS, REDIS_PORT = Path("/usr/bin/redis-server"), 26380


class Zaqar(Service):
    name = "zaqar"
    packages = ("zaqar==23.0.1", "redis")
    service_type = "messaging"
    port = 28888
    has_database = False

    def install(self) -> None:
        install_debian_packages({"redis-server": REDIS})
        super().install()

    def options(self) -> Config:
        redis: dict[str, object] = {"uri": f"redis://{IP}:{REDIS_PORT}"}
        own: Config = {
            "DEFAULT": {"auth_strategy": "keystone", "pooling": False},
            "drivers": {"transport": "wsgi", "message_store": "redis", "management_store": "redis"},
            "storage": {"message_pipeline": "zaqar.notification.notifier"},
            "signed_url": {"secret_key": PASSWORD},
            "trustee": {key: each for key, each in self.login().items() if not key.startswith("project")},
            "drivers:message_store:redis": redis,
            "drivers:management_store:redis": redis,
        }
        return merge(super().options(), own)

    def daemons(self) -> list[Daemon]:
        redis = self.daemon("redis", [REDIS, "--bind", IP, "--port", REDIS_PORT], REDIS_PORT)
        return [redis, self.api("zaqar.transport.wsgi.app")]
