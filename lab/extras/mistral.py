"""Mistral's API, and its engine with an executor inside. Cron triggers do not fire."""

from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon


class Mistral(Service):
    name = "mistral"
    packages = ("mistral==23.0.0",)
    service_type = "workflowv2"
    port = 28989
    path = "/v2"

    def options(self) -> Config:
        own: Config = {"executor": {"type": "local"}, "cron_trigger": {"enabled": False}}
        return merge(super().options(), own)

    def environment(self) -> dict[str, str]:
        return super().environment() | {"MISTRAL_CONFIG_FILE": str(self.config)}

    def prepare(self) -> None:
        self.run(self.program("mistral-db-manage", "upgrade", "head"))

    def daemons(self) -> list[Daemon]:
        engine = self.daemon("engine", self.program("mistral-server", "--server", "engine"))
        return [engine, self.api("mistral.wsgi")]
