"""Barbican, which encrypts with a key from its configuration and fills orders within the request."""

import base64
import os

from scripts.services.common.processes import Command
from scripts.services.common.service import Options, Service


class Barbican(Service):
    name = "barbican"
    packages = ("barbican==23.0.0",)
    service_type = "key-manager"
    port = 29311

    def options(self) -> Options:
        return {
            "DEFAULT": {"host_href": self.url},
            "secretstore": {"enabled_secretstore_plugins": "store_crypto"},
            "crypto": {"enabled_crypto_plugins": "simple_crypto"},
            "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(os.urandom(32)).decode()},
        }

    def prepare(self) -> None:
        # It finds its configuration in $HOME.
        self.run(["barbican-manage", "db", "upgrade"])

    def daemons(self) -> dict[str, Command]:
        return {"api": self.paste(self.venv / "etc/barbican/barbican-api-paste.ini")}


SERVICE = Barbican()
