"""Barbican, which encrypts with a key from its configuration and fills orders within the request."""

import base64
import os

from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon


class Barbican(Service):
    name = "barbican"
    packages = ("barbican==23.0.0",)
    service_type = "key-manager"
    port = 29311

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {"host_href": self.url},
            "secretstore": {"enabled_secretstore_plugins": "store_crypto"},
            "crypto": {"enabled_crypto_plugins": "simple_crypto"},
            "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(os.urandom(32)).decode()},
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        self.run(["barbican-manage", "db", "upgrade"])

    def daemons(self) -> list[Daemon]:
        return [self.api("lab_barbican")]
