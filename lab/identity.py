"""The users and catalog entries of the lab's services."""

from urllib.parse import urlencode

from lab.client import Catalog, Login
from lab.settings import PASSWORD, REGION


class Keystone:
    """As the lab's administrator. Each method can be repeated."""

    def __init__(self) -> None:
        self.api = Login("admin").keystone

    def find(self, kind: str, **query: str) -> list[str]:
        return [item["id"] for item in self.api.get(f"/{kind}s?{urlencode(query)}")[f"{kind}s"]]

    def ensure(self, kind: str, **fields: str) -> str:
        found = self.find(kind, **fields)
        return found[0] if found else self.api.create(f"/{kind}s", kind, **fields)

    def add_user(self, name: str, scope: str, roles: list[str], domain: str = "default") -> None:
        """`scope` is the path of a project or a domain."""
        [user] = self.find("user", name=name, domain_id=domain) or [
            self.api.create("/users", "user", name=name, password=PASSWORD, domain_id=domain)
        ]
        for role in roles:
            self.api.put(f"{scope}/users/{user}/roles/{self.ensure('role', name=role)}")

    def add_service_user(self, name: str) -> None:
        project = self.ensure("project", name="service", domain_id="default")
        self.add_user(name, f"/projects/{project}", ["admin", "service"])

    def register(self, catalog: Catalog) -> None:
        for kind, (name, url) in catalog.items():
            service = self.ensure("service", type=kind, name=name)
            for interface in ("public", "internal", "admin"):
                where = {"service_id": service, "interface": interface, "region_id": REGION}
                if not self.find("endpoint", **where):
                    self.api.create("/endpoints", "endpoint", url=url, **where)

    def unregister(self, catalog: Catalog) -> None:
        for kind, (name, _) in catalog.items():
            for service in self.find("service", type=kind, name=name):
                self.api.delete(f"/services/{service}")
