"""A run's own region, projects, users and network on the lab, and their removal."""

import contextlib
import secrets
import sys
import time
from collections.abc import Callable, Iterator

from lab.client import Api, ApiError, Login
from lab.processes import LabError
from lab.settings import HOME, PASSWORD, REGION

FOLDER = HOME / "conformance"
"""Has what the runs install, and their logs."""
DELETE_SECONDS = 60


def require_lab() -> None:
    try:
        Login("admin")
    except OSError:
        raise LabError("the lab is not up; run `lab/lab up --heat`") from None


@contextlib.contextmanager
def tenancy(endpoint: str, cfn_endpoint: str | None = None) -> Iterator[str]:
    """Gives the name of the region, the member and its project. With `-admin`, it is the administrator's."""
    name, admin = f"conformance-{secrets.token_hex(4)}", Login("admin")
    keystone, neutron = admin.keystone, admin.neutron
    with contextlib.ExitStack() as undo:

        def create(api: Api, kind: str, /, **fields: object) -> str:
            made = api.create(f"/{kind}s", kind, **fields)
            undo.callback(_tidy, api.delete, f"/{kind}s/{made}")
            return made

        # A whole region, so that a server which looks itself up (OS::Heat::Stack) finds itself.
        create(keystone, "region", id=name)
        services = {each["type"]: each["id"] for each in keystone.get("/services")["services"]}
        public = keystone.get(f"/endpoints?region_id={REGION}&interface=public")["endpoints"]
        urls = {kind: e["url"] for kind in services for e in public if e["service_id"] == services[kind]}
        for kind, url in (urls | {"orchestration": endpoint, "cloudformation": cfn_endpoint}).items():
            if url:
                service = services.get(kind) or create(keystone, "service", type=kind, name=name)
                for interface in ("public", "internal"):
                    create(
                        keystone, "endpoint", interface=interface, service_id=service, region_id=name, url=url
                    )

        roles = {role["name"]: role["id"] for role in keystone.get("/roles")["roles"]}
        for login, role in ((f"{name}-admin", "admin"), (name, "member")):
            project = create(keystone, "project", name=login, domain_id="default")
            user = create(keystone, "user", name=login, password=PASSWORD, domain_id="default")
            keystone.put(f"/projects/{project}/users/{user}/roles/{roles[role]}")
            for group in Login(login).neutron.get(f"/security-groups?project_id={project}")[
                "security_groups"
            ]:
                undo.callback(_tidy, neutron.delete, f"/security-groups/{group['id']}")
        owned = {"name": name, "project_id": project}
        network = create(neutron, "network", **owned)
        create(neutron, "subnet", network_id=network, cidr="10.0.5.0/24", ip_version=4, **owned)

        def delete_stacks(login: str) -> None:
            # An administrator lists every project's stacks, so the member lists and the owner deletes.
            owner = Login(login)
            keystone.put(f"/projects/{owner.project}/users/{user}/roles/{roles['member']}")
            _delete_stacks(endpoint, Login(name, login), owner)

        for login in (f"{name}-admin", name):
            undo.callback(_tidy, delete_stacks, login)
        yield name


def narrow_catalog(name: str, endpoint: str) -> None:
    """Leave the tenancy's member no other orchestration endpoint, for clients that ask for no region."""
    keystone, project = Login("admin").keystone, Login(name).project
    services = {each["id"] for each in keystone.get("/services?type=orchestration")["services"]}
    for each in keystone.get("/endpoints")["endpoints"]:
        leads_elsewhere = each["service_id"] in services and each["url"] != endpoint
        if each["region_id"] in (name, REGION) and not leads_elsewhere:
            keystone.put(f"/OS-EP-FILTER/projects/{project}/endpoints/{each['id']}")


def _delete_stacks(endpoint: str, member: Login, owner: Login) -> None:
    url = endpoint % {"project_id": owner.project, "tenant_id": owner.project}
    listing, deleting = (Api(url, {"X-Auth-Token": each.token}) for each in (member, owner))
    deadline = time.monotonic() + DELETE_SECONDS
    while stacks := [
        stack
        for stack in listing.get("/stacks")["stacks"]
        if stack.get("project", owner.project) == owner.project
    ]:
        if time.monotonic() > deadline:
            raise TimeoutError(f"these stacks are left: {' '.join(stack['id'] for stack in stacks)}")
        for stack in stacks:
            if stack["stack_status"] != "DELETE_IN_PROGRESS":
                _tidy(deleting.delete, f"/stacks/{stack['stack_name']}/{stack['id']}")
        time.sleep(2)


def _tidy(action: Callable[..., object], *arguments: object) -> None:
    try:
        action(*arguments)
    except (ApiError, OSError) as error:
        print(f"could not clean up: {error}", file=sys.stderr)
