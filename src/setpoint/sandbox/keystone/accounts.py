"""What Keystone holds in a new sandbox: each user is a member of the project of its name."""

from collections.abc import Iterable

from setpoint.sandbox.core.api import Service
from setpoint.sandbox.core.cloud import Cloud, stable_id
from setpoint.sandbox.keystone import catalog, directory, grants
from setpoint.sandbox.keystone.base import PASSWORD, PROJECTS, READERS, REGION, USERS


def populate(cloud: Cloud, services: Iterable[Service]) -> None:
    directory.DOMAINS.add(cloud, id="default", name="Default", description="The default domain")
    for name in grants.STANDARD_ROLES:
        directory.ROLES.add(cloud, id=stable_id("role", name).hex, name=name)
    for name, id in PROJECTS.items():
        directory.PROJECTS.add(cloud, id=id, name=name, parent_id="default")
    for name, id in USERS.items():
        directory.USERS.add(cloud, id=id, name=name, _password=PASSWORD)
        role = "admin" if name == "admin" else "reader" if name in READERS else "member"
        grants.link(
            cloud, user=id, project=PROJECTS[READERS.get(name, name)], role=stable_id("role", role).hex
        )
    catalog.REGIONS.add(cloud, id=REGION)
    for service in services:
        for kind, (name, _) in service.catalog.items():
            catalog.SERVICES.add(cloud, id=stable_id("service", kind).hex, type=kind, name=name)
