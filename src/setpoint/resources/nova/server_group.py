"""OS::Nova::ServerGroup. It is never `broken`, since replacing a group replaces its servers."""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Capturable, Discoverable, Forecast, HealthChecks
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.marks import Listed
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources.capturing import set_only
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.rest_finders import is_by_a_sender, note_sender
from setpoint.resources.rest_requests import segment

_PATH = "/os-server-groups"
_POLICIES = ["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"]


class ServerGroup(ResourceType, Capturable, Discoverable, Forecast, HealthChecks):
    """Servers that the scheduler keeps together or apart."""

    name = "OS::Nova::ServerGroup"
    service, min_version = "compute", versions.SOFT_POLICIES
    properties = {
        "name": Property("string", "The group's name, generated if left out."),
        "policies": Property(
            "list",
            "Whether its servers share a host or avoid each other; `soft-` makes it a wish.",
            default=["anti-affinity"],
            constraints=[AllowedValues(_POLICIES)],
            items=Property("string"),
        ),
        "rules": Property(
            "map",
            "Refinements of the policy.",
            properties={
                "max_server_per_host": Property(
                    "number",
                    "How many of its servers one host may have, with `anti-affinity`.",
                    requires=versions.feature(versions.GROUP_RULES),
                )
            },
        ),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["policies"] == []:
            yield Objection("A server group needs one policy.", ("policies",))

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return {"compute.server_groups": 1}

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("members"))

    def live_properties(self, state: State) -> Properties:
        declared, group = state.properties, state.observed
        live: dict[str, Json] = {}
        if declared["name"] and declared["name"] != group["name"]:
            live["name"] = group["name"]
        if declared["policies"][0] != _policy(group):
            live["policies"] = [_policy(group)]
        if _rules(declared) and _rules(declared) != _rules(group):
            live["rules"] = _rules(group)
        return live

    def carries_token(self, state: State) -> bool:
        return not state.properties["name"]

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return [Listed(group_id, group["name"]) for group_id, group in (await listing(cloud)).items()]

    async def prepare(self, context: Context) -> None:
        if context.properties["name"] and "namesakes" not in context.data:
            context.save(namesakes=list(await _lookalikes(context)))
        if context.properties["name"]:
            note_sender(context)

    async def create(self, context: Context) -> str:
        compute, policy = context.cloud.compute, context.properties["policies"][0]
        if rules := _rules(context.properties):
            version, body = versions.GROUP_RULES, {"name": _name(context), "policy": policy, "rules": rules}
        else:
            version, body = versions.SOFT_POLICIES, {"name": _name(context), "policies": [policy]}
        with passing_refusals():
            answer = await compute.post(_PATH, {"server_group": body}, version=version)
        return str(answer["server_group"]["id"])

    async def find(self, context: ReadContext) -> Sequence[str]:
        found = await _lookalikes(context)
        if self.carries_token(context):
            return list(found)
        before = context.data.get("namesakes", found)
        ours = [one for one, group in found.items() if is_by_a_sender(context, group)]
        newcomers = [one for one in ours if one not in before and await context.lookup(one) is None]
        if len(newcomers) > 1:
            raise Failed(
                f"Several new server groups are named '{_name(context)}': {', '.join(newcomers)}. "
                "Adopt the one that belongs to this stack, or delete them."
            )
        return newcomers

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        compute = context.cloud.compute
        version = await versions.newest(compute, versions.GROUP_RULES, versions.SOFT_POLICIES)
        answer = await compute.get_or_none(f"{_PATH}/{segment(context.id)}", version=version)
        return None if answer is None else dict(answer["server_group"])

    async def delete(self, context: Context) -> None:
        if context.physical_id:
            await context.cloud.compute.delete(f"{_PATH}/{segment(context.id)}")

    async def describe(self, project: Project) -> Sequence[Found]:
        cloud, found = project.cloud, []
        version = await versions.newest(cloud.compute, versions.GROUP_RULES, versions.SOFT_POLICIES)
        for group_id, group in (await listing(cloud, version)).items():
            policies = None if [_policy(group)] == self.properties["policies"].default else [_policy(group)]
            properties = set_only(name=group["name"], policies=policies, rules=_rules(group))
            found.append(Found(group_id, group["name"], properties))
        return found


def _name(state: State) -> str:
    return str(state.properties["name"] or state.physical_name)


def _policy(group: Mapping[str, Json]) -> str:
    return str(group.get("policy") or group["policies"][0])


def _rules(holder: Mapping[str, Json]) -> dict[str, int]:
    return {key: int(value) for key, value in (holder.get("rules") or {}).items() if value is not None}


async def listing(cloud: Cloud, version: str = versions.SOFT_POLICIES) -> dict[str, Json]:
    # This listing cannot be filtered, and is paged by offset with no link to the next page.
    groups: dict[str, Json] = {}
    while True:
        answer = await cloud.compute.get(_PATH, {"offset": len(groups)}, version=version)
        page = {group["id"]: group for group in answer["server_groups"] if group["id"] not in groups}
        if not page:
            return groups
        groups |= page


async def _lookalikes(context: ReadContext) -> dict[str, Json]:
    """By id, the project's groups that have our name and policy."""
    ours, groups = (_name(context), context.properties["policies"][0]), await listing(context.cloud)
    return {group_id: group for group_id, group in groups.items() if (group["name"], _policy(group)) == ours}
