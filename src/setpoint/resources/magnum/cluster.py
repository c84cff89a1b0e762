"""OS::Magnum::Cluster

Magnum's API only passes a create, a resize or a deletion on to its conductor. So for a moment after the
answer, the cluster is shown as it was before, or not at all.
"""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from setpoint.model.capabilities import ChangeRules
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Effect
from setpoint.model.schema import Attribute, Property, Range
from setpoint.model.steps import Busy, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.effects import refused_unless_replaced
from setpoint.resources.magnum.base import MagnumType
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_capturing import changed

_NODE_GROUPS = "1.9"
_SECONDS_TO_APPEAR = 300
_WORKERS = "default workers"


def _is_busy(cluster: Json) -> bool:
    return str(cluster["status"]).endswith("_IN_PROGRESS")


def _has_changed(cluster: Json, before: Json) -> bool:
    return any(cluster.get(field) != before.get(field) for field in ("status", "updated_at"))


def _may_yet_appear(state: State) -> bool:
    return bool(time.time() < state.data.get("appears_by", 0))


class Cluster(MagnumType, ChangeRules):
    """A Kubernetes cluster that Magnum builds and runs."""

    name = "OS::Magnum::Cluster"
    properties = {
        "name": Property("string", "The cluster's name, generated if left out."),
        "cluster_template": Property(
            "string", "The settings to build it from.", required=True, refers_to="magnum.cluster_template"
        ),
        "keypair": Property(
            "string", "A key pair in place of the cluster template's.", refers_to="nova.keypair"
        ),
        "node_count": Property(
            "integer",
            "How many nodes the default group of workers has.",
            default=1,
            updatable=True,
            constraints=[Range(1)],
        ),
        "master_count": Property(
            "integer",
            "How many control nodes it has. A change is refused.",
            default=1,
            updatable=True,
            constraints=[Range(1)],
        ),
        "discovery_url": Property(
            "string", "Where the members of etcd find each other. A change is refused.", updatable=True
        ),
        "create_timeout": Property(
            "integer",
            "The minutes that Magnum allows for building it, or 0 for no limit.",
            default=60,
            updatable=True,
            constraints=[Range(0)],
        ),
    }
    attributes = {
        "name": Attribute("string", "The cluster's name."),
        "status": Attribute("string", "Its state in Magnum, such as `CREATE_COMPLETE`.", live=True),
        "status_reason": Attribute("string", "Why it is in that state.", live=True),
        "api_address": Attribute("string", "The URL of its Kubernetes API."),
        "master_addresses": Attribute("list", "The addresses of its control nodes."),
        "node_addresses": Attribute("list", "The addresses of its workers.", follows=["node_count"]),
        "master_count": Attribute("integer", "How many control nodes it has."),
        "node_count": Attribute("integer", "How many workers it has, in all groups."),
        "coe_version": Attribute("string", "The version of Kubernetes."),
        "container_version": Attribute("string", "The version of the container runtime."),
        "cluster_template_id": Attribute("string", "The id of its cluster template."),
        "stack_id": Attribute("string", "The id under which Magnum's driver knows it."),
        "discovery_url": Attribute("string", "Where the members of etcd find each other."),
        "keypair": Attribute("string", "The key pair that can log in to its nodes."),
        "create_timeout": Attribute("integer", "The minutes that were allowed for building it."),
    }
    path, renamed = "/clusters", {"keypair": "keypair"}
    answers_in_full, survives_error, name_limit = False, True, 242
    not_captured = frozenset({"discovery_url"})

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        name = properties.get("name") or re.sub(r"[^\w.-]", "-", state.physical_name, flags=re.ASCII)
        return super().body(state, properties) | {"name": name}

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key == "create_timeout":
            return Effect.NONE
        if key in ("master_count", "discovery_url"):
            return refused_unless_replaced(self, before, after)
        return Effect.REBUILD if self.update_loss(key, before, after) else super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return f"Magnum cannot change a cluster's {key}"

    def update_loss(self, key: str, before: Properties, after: Properties) -> str | None:
        old, new = before.get(key), after.get(key)
        shrinks = key == "node_count" and isinstance(old, int) and (not isinstance(new, int) or new < old)
        return "what is stored on the nodes that Magnum removes" if shrinks else None

    def loses_data(self, state: State) -> str | None:
        return "the cluster's nodes, and all that is stored on them"

    def broken(self, state: State) -> str | None:
        status = state.observed.get("status")
        return f"its status is {status}" if str(status).endswith("_FAILED") else None

    def live_properties(self, state: State) -> Properties:
        count = state.observed.get(RELATED, {}).get(_WORKERS)
        return {} if count in (None, state.properties["node_count"]) else {"node_count": count}

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        return {} if wanted else {_WORKERS: await self._workers(context.cloud, context.id)}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        groups = await self._groups(context.cloud, context.id)
        return [
            Cascaded("node group", each["uuid"], holds_data=True) for each in groups if not each["is_default"]
        ]

    async def describe(self, project: Project) -> Sequence[Found]:
        """The plain listing lacks the project."""
        own = {item["uuid"] for item in await self.listing(project.cloud)}
        return [
            replace(each, properties=changed(each, node_count=await self._workers(project.cloud, each.id)))
            for each in await super().describe(project)
            if each.id in own
        ]

    async def post(self, context: Context, body: Json) -> str:
        made = await super().post(context, body)
        context.save(appears_by=time.time() + _SECONDS_TO_APPEAR)
        return made

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        cluster = await super().read(context, wanted)
        if cluster is None and _may_yet_appear(context):
            raise Busy(f"Magnum has accepted the cluster {context.id}, but does not show it yet")
        return cluster

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await self._when_shown(context)
        return self._unless_failed(context, await self._when_idle(context))

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        before, wanted = await self._when_idle(context), context.properties["node_count"]
        if "node_count" not in update.keys:
            return dict(before)
        count = await self._workers(context.cloud, context.id) or 0
        if count == wanted and before["status"] != "UPDATE_FAILED":
            return dict(before)
        if wanted < count and all(each <= wanted for each in update.earlier("node_count")):
            raise Failed(
                f"The cluster has grown to {count} nodes, and the plan did not name the loss of any. "
                f"Apply a node_count of {count} first"
            )
        # An empty list leaves the choice to Magnum, and shows the request to be a removal.
        body: Json = (
            {"node_count": wanted, "nodes_to_remove": []} if wanted < count else {"node_count": wanted}
        )
        await self.api(context.cloud).post(
            f"{self.url(context.id)}/actions/resize", body, version=_NODE_GROUPS
        )
        await self.wait_for(context, lambda each: each is None or _has_changed(each, before), "resized")
        cluster = self._unless_failed(context, await self._when_idle(context))
        if await self._workers(context.cloud, context.id) != wanted:
            raise Busy(f"Magnum has not resized the cluster {context.id}")
        return cluster

    async def delete(self, context: Context) -> None:
        if context.physical_id is None or (before := await self._when_shown(context)) is None:
            return

        def is_gone(cluster: Json) -> bool:
            if cluster and cluster["status"] == "DELETE_FAILED" and _has_changed(cluster, before):
                self._unless_failed(context, cluster)
            return cluster is None

        if before["status"] != "DELETE_IN_PROGRESS":
            await super().delete(context)
        await self.wait_for(context, is_gone, "deleted")

    async def _when_shown(self, context: Context) -> Json:
        cluster = await self.wait_for(
            context, lambda each: each is not None or not _may_yet_appear(context), "shown"
        )
        context.save(appears_by=None)
        return cluster

    async def _when_idle(self, context: Context) -> Json:
        cluster = await self.wait_for(context, lambda each: each is None or not _is_busy(each), "ready")
        if cluster is None:
            raise Failed(f"The cluster {context.id} has been deleted")
        return cluster

    def _unless_failed(self, context: Context, cluster: Json) -> dict[str, Json]:
        if re.search("_FAILED$|^ROLLBACK_|^DELETE_", status := cluster["status"]):
            reason = context.quoted(cluster.get("status_reason") or "Magnum gives no reason")
            raise Failed(f"The cluster {context.id} went to {status}: {reason}")
        return dict(cluster)

    async def _groups(self, cloud: Cloud, cluster_id: str) -> list[Json]:
        path = f"{self.url(cluster_id)}/nodegroups"
        return await self.api(cloud).listing(path, "nodegroups", version=_NODE_GROUPS)

    async def _workers(self, cloud: Cloud, cluster_id: str) -> int | None:
        """The cluster's own `node_count` includes the groups that were added to it."""
        groups = await self._groups(cloud, cluster_id)
        return next(
            (each["node_count"] for each in groups if each["is_default"] and each["role"] != "master"), None
        )
