"""The roles of a user or a group. A grant or a membership is known by its path."""

from collections.abc import Iterable, Sequence

from setpoint.model.cloud import Cloud
from setpoint.model.removals import Cascaded, Link
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json
from setpoint.resources import holds
from setpoint.resources.rest_requests import segment

ROLES = Property(
    "list",
    "The roles to grant, each in one project or domain.",
    updatable=True,
    items=Property(
        "map",
        properties={
            "role": Property("string", "The role to grant.", required=True, refers_to="keystone.role"),
            "project": Property(
                "string",
                "The project in which it holds; give this or `domain`.",
                refers_to="keystone.project",
            ),
            "domain": Property(
                "string", "The domain in which it holds; give this or `project`.", refers_to="keystone.domain"
            ),
        },
    ),
)


def check_roles(roles: Json) -> Iterable[Objection]:
    for index, grant in enumerate(roles if isinstance(roles, list) else ()):
        if isinstance(grant, dict) and (grant.get("project") is None) == (grant.get("domain") is None):
            yield Objection("A role needs exactly one of 'project' and 'domain'", ("roles", index))


def grant_links(kind: str, holder: str, roles: Json) -> list[Link]:
    """The link for each of these roles. `kind` is "user" or "group"."""
    scopes = ((grant, "project" if grant.get("project") else "domain") for grant in roles or ())
    return [_grant(scope, str(grant[scope]), kind, holder, str(grant["role"])) for grant, scope in scopes]


def _grant(scope: str, scope_id: str, kind: str, holder: str, role: str) -> Link:
    return "grant", f"{scope}s", scope_id, f"{kind}s", holder, "roles", role


def membership(group: str, user: str) -> Link:
    return "membership", "groups", group, "users", user


def path_of(link: Link) -> str:
    return "/" + "/".join(map(segment, link[1:]))


async def live_grants(cloud: Cloud, kind: str, holder: str) -> list[Link]:
    keystone, query = cloud.service("identity"), {f"{kind}.id": holder}
    live = [
        {
            "role": each["role"]["id"],
            **{key: each["scope"].get(key, {}).get("id") for key in ("project", "domain")},
        }
        for each in await keystone.listing("/role_assignments", "role_assignments", query)
        if each["scope"].keys() <= {"project", "domain"}  # Not of the system, and not for subprojects.
    ]
    return grant_links(kind, holder, live)


async def cascaded_grants(context: ReadContext, field: str) -> list[Cascaded]:
    """The grants that end with a role, a project or a domain. `field` is Keystone's filter for it."""
    listed = await context.cloud.service("identity").listing(
        "/role_assignments", "role_assignments", {field: context.id}
    )
    links = (
        _grant(scope, each["scope"][scope]["id"], kind, each[kind]["id"], each["role"]["id"])
        for each in listed
        for scope in each["scope"].keys() & {"project", "domain"}
        for kind in each.keys() & {"user", "group"}
    )
    return [holds.cascaded(context, "grant", link) for link in links]


async def live_memberships(cloud: Cloud, user: str) -> list[Link]:
    groups = await cloud.service("identity").listing(f"/users/{segment(user)}/groups", "groups")
    return [membership(group["id"], user) for group in groups]


async def relink(context: Context, kind: str, holder: str, wanted: Sequence[Link]) -> None:
    """Grants before it revokes, so that nobody is locked out in between."""
    cloud, kinds = context.cloud, {link[0] for link in wanted}

    async def look() -> list[Link]:
        grants = await live_grants(cloud, kind, holder) if "grant" in kinds else []
        return grants + (await live_memberships(cloud, holder) if "membership" in kinds else [])

    async def give(links: Sequence[Link]) -> None:
        for link in links:
            await cloud.service("identity").put(path_of(link))

    await holds.take(context, wanted, look, give)
    await revoke(context, context.links.held().keys() - set(wanted), updating=True)


async def revoke(context: Context, links: Iterable[Link], *, updating: bool = False) -> None:
    async def remove(doomed: Sequence[Link]) -> None:
        holders = {(link[3].removesuffix("s"), link[4]) for link in doomed if link[0] == "grant"}
        live = {link for holder in holders for link in await live_grants(context.cloud, *holder)}
        for link in doomed:
            if link in live or link[0] == "membership":
                await context.cloud.service("identity").delete(path_of(link))

    await holds.drop(context, sorted(links), remove, updating=updating)


async def still_granted(cloud: Cloud, kind: str, holder: str, roles: Json) -> list[Json]:
    """Those of these roles that the holder has."""
    held = set(await live_grants(cloud, kind, holder) if roles else ())
    return [grant for grant in roles or () if held.issuperset(grant_links(kind, holder, [grant]))]
