"""What the services use of the lab: its addresses, its database and its Keystone."""

import runpy
import socket
from typing import Any

from keystoneauth1 import adapter, session
from keystoneauth1.identity import v3

from scripts.services.common.processes import run
from tests.support.shared import SHARED

FOLDER = SHARED / "lab"
_settings = runpy.run_path(str(FOLDER / "support/lab_config.py"))
IP, PASSWORD, REGION, PORTS = (_settings[name] for name in ("IP", "PASSWORD", "REGION", "PORTS"))
AUTH_URL, MEMCACHED, TRANSPORT = (_settings[name] for name in ("AUTH_URL", "MEMCACHED", "TRANSPORT"))
database_url = _settings["database_url"]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((IP, port)) == 0


def is_up() -> bool:
    return listens(PORTS["keystone"]) and listens(PORTS["mariadb"])


def sql(statements: str) -> None:
    login = [f"-h{IP}", f"-P{PORTS['mariadb']}", "-ulab", f"-p{PASSWORD}"]
    run(["mariadb", "--no-defaults", *login, "-e", statements])


def credentials(user: str, project: str = "service") -> dict[str, Any]:
    return {
        "auth_url": AUTH_URL,
        "username": user,
        "password": PASSWORD,
        "user_domain_id": "default",
        "project_name": project,
        "project_domain_id": "default",
    }


class Keystone:
    """As the lab's administrator. Each method can be repeated."""

    def __init__(self) -> None:
        login = session.Session(v3.Password(**credentials("admin", "admin")))
        self.api = adapter.Adapter(login, endpoint_override=AUTH_URL)

    def find(self, kind: str, **query: str) -> list[str]:
        return [item["id"] for item in self.api.get(f"/{kind}s", params=query).json()[f"{kind}s"]]

    def create(self, kind: str, **fields: str) -> str:
        return str(self.api.post(f"/{kind}s", json={kind: fields}).json()[kind]["id"])

    def add_user(self, name: str) -> None:
        self.remove_user(name)
        user = self.create("user", name=name, password=PASSWORD, domain_id="default")
        [project] = self.find("project", name="service", domain_id="default")
        for role in self.find("role", name="admin") + self.find("role", name="service"):
            self.api.put(f"/projects/{project}/users/{user}/roles/{role}")

    def remove_user(self, name: str) -> None:
        for user in self.find("user", name=name, domain_id="default"):
            self.api.delete(f"/users/{user}")

    def register(self, name: str, service_type: str, url: str) -> None:
        if self.find("service", name=name, type=service_type):
            return
        service = self.create("service", name=name, type=service_type)
        for interface in ("public", "internal", "admin"):
            self.create("endpoint", service_id=service, interface=interface, region_id=REGION, url=url)

    def unregister(self, name: str, service_type: str) -> None:
        for service in self.find("service", name=name, type=service_type):
            self.api.delete(f"/services/{service}")
