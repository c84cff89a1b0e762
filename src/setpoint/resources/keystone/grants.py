"""The roles of a user or a group. A grant is known by its path, and can be given or revoked twice."""

from collections.abc import Callable, Iterable

from setpoint.model.cloud import Cloud
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.keystone.base import KeystoneType
from setpoint.resources.rest_links import changed_links, drifted_links
from setpoint.resources.rest_requests import segment

ROLES = Property(
    "list",
    updatable=True,
    items=Property(
        "map",
        properties={
            "role": Property("string", required=True, refers_to="keystone.role"),
            "project": Property("string", refers_to="keystone.project"),
            "domain": Property("string", refers_to="keystone.domain"),
        },
    ),
)


def check_roles(roles: Json) -> Iterable[Objection]:
    for index, grant in enumerate(roles if isinstance(roles, list) else ()):
        if isinstance(grant, dict) and (grant.get("project") is None) == (grant.get("domain") is None):
            yield Objection("A role needs exactly one of 'project' and 'domain'", ("roles", index))


def grant_paths(kind: str, holder: str, roles: Json) -> list[str]:
    """`kind` is "user" or "group"."""
    scopes = ((grant, "project" if grant.get("project") else "domain") for grant in roles or ())
    return [
        f"/{scope}s/{segment(grant[scope])}/{kind}s/{segment(holder)}/roles/{segment(grant['role'])}"
        for grant, scope in scopes
    ]


async def relink(context: Context, update: Update | None, paths: Callable[[Properties], list[str]]) -> None:
    keystone, (added, removed) = context.cloud.service("identity"), changed_links(context, update, paths)
    # In this order, so that nobody is locked out in between.
    for path in added:
        await keystone.put(path)
    for path in removed:
        await keystone.delete(path)


async def still_granted(cloud: Cloud, kind: str, holder: str, roles: Json) -> list[Json]:
    """Those of these roles that the holder has."""
    if not roles:
        return []
    keystone, query = cloud.service("identity"), {f"{kind}.id": holder}
    live = [
        {
            "role": each["role"]["id"],
            **{key: each["scope"].get(key, {}).get("id") for key in ("project", "domain")},
        }
        for each in await keystone.listing("/role_assignments", "role_assignments", query)
        if each["scope"].keys() <= {"project", "domain"}  # Not of the system, and not for subprojects.
    ]
    held = set(grant_paths(kind, holder, live))
    return [grant for grant in roles if held.issuperset(grant_paths(kind, holder, [grant]))]


class RoleHolder(KeystoneType):
    """A user or a group. Its grants go when it does."""

    unique = ("name", "domain")
    not_fields = frozenset({"roles", "groups"})

    def link_paths(self, holder: str, properties: Properties) -> list[str]:
        return grant_paths(self.envelope, holder, properties["roles"])

    def check(self, properties: Properties) -> Iterable[Objection]:
        return check_roles(properties["roles"])

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **drifted_links(state, "roles")}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        await relink(context, update, lambda properties: self.link_paths(context.id, properties))
        return item

    async def related(self, context: Context, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if wanted:
            return {}
        return {
            "roles": await still_granted(
                context.cloud, self.envelope, context.id, context.properties["roles"]
            )
        }
