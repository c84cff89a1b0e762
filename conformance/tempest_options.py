"""The suites' configuration for one run."""

from pathlib import Path

from lab.configuration import write_ini
from lab.settings import AUTH_URL, PASSWORD


def configure(folder: Path, name: str, timeout: int) -> None:
    """`name` is that of the run's tenancy."""
    options: dict[str, object] = {"auth_url": AUTH_URL, "build_interval": 1}
    for value, keys in {
        name: "region username project_name fixed_network_name fixed_subnet_name",
        f"{name}-admin": "admin_username admin_project_name",
        PASSWORD: "password admin_password",
        "default": "user_domain_id project_domain_id",
        "cirros": "minimal_image_ref",
        "fedora": "image_ref",
        "m1.tiny": "minimal_instance_type",
        "m1.small": "instance_type",
        str(timeout): "build_timeout",
    }.items():
        options |= dict.fromkeys(keys.split(), value)
    present = dict.fromkeys(("nova", "glance", "neutron", "cinder"), True)
    write_ini(folder / "tempest.conf", {"heat_plugin": options, "service_available": {**present}})
