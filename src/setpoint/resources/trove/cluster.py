"""OS::Trove::Cluster"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.capturing import set_only
from setpoint.resources.rest_fields import maps_in
from setpoint.resources.trove import base

_MEMBER = {
    "flavor": Property("string", "Its server's flavor.", required=True, refers_to="trove.flavor"),
    "volume_size": base.SIZE,
    "networks": base.NETWORKS,
    "availability_zone": Property("string", "The zone of its server."),
}


def _failure(cluster: Mapping[str, Json]) -> str | None:
    failed = (each for each in cluster.get("instances", ()) if each.get("status") in base.FAILED)
    return next((f"its instance {each['id']} is in {each['status']}" for each in failed), None)


class Cluster(base.TroveType):
    """Database servers that Trove runs as one cluster. Any change replaces it."""

    name = "OS::Trove::Cluster"
    properties = {
        "name": base.TEXT.described("The cluster's name, generated if left out."),
        "datastore_type": replace(
            base.TEXT, description="The kind of database, such as `mariadb`.", required=True
        ),
        "datastore_version": replace(
            base.TEXT, description="The name of one of that datastore's versions.", required=True
        ),
        "instances": Property(
            "list", "Its members.", required=True, items=Property("map", properties=_MEMBER)
        ),
    }
    attributes = {
        "instances": Attribute("list", "The ids of its members."),
        "ip": Attribute("list", "The addresses at which it serves."),
    }
    path, envelope = "/clusters", "cluster"
    deletes_slowly = True
    not_fields = frozenset({"instances"})

    def check(self, properties: Properties) -> Iterable[Objection]:
        for index, each in enumerate(maps_in(properties["instances"])):
            yield from base.check_networks(each["networks"], ("instances", index, "networks"))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        for index, each in enumerate(maps_in(properties["instances"])):
            yield from base.unsupported_networks(each["networks"], ("instances", index, "networks"))

    def loses_data(self, state: State) -> str | None:
        return "all its databases"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return any(
            base.shares_address(before["networks"], after["networks"])
            for before in maps_in(old.properties["instances"])
            for after in maps_in(properties["instances"])
        )

    def broken(self, state: State) -> str | None:
        return _failure(state.observed)

    def attribute(self, state: State, name: str) -> Value:
        value = super().attribute(state, name)
        return [each["id"] for each in value or ()] if name == "instances" else value

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        members = (await self.fetch_or_none(context) or {}).get("instances", ())
        return [Cascaded("database instance", each["id"], holds_data=True) for each in members]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """A listing has no member's flavor or size."""
        if (cluster := await self._at(project.cloud, self.url(item["id"]))) is None:
            return None
        members = [
            set_only(
                flavor=each["flavor"]["id"],
                volume_size=each.get("volume", {}).get("size"),
                networks=base.networks_at(each.get("ip")),
            )
            for each in cluster["instances"]
        ]
        datastore = {f"datastore_{key}": cluster["datastore"][key] for key in ("type", "version")}
        return replace(plain, properties={"name": cluster["name"], **datastore, "instances": members})

    async def request(self, context: Context, *, old: bool) -> dict[str, Json]:
        given = context.properties
        return {
            "name": given["name"] or context.physical_name,
            "datastore": {"type": given["datastore_type"], "version": given["datastore_version"]},
            "instances": [
                set_only(
                    flavorRef=each["flavor"],
                    volume={"size": each["volume_size"]},
                    availability_zone=each["availability_zone"],
                    **await base.nics(context.cloud, each["networks"], old=old),
                )
                for each in given["instances"]
            ],
        }

    async def when_ready(self, context: Context, item: Json) -> Json:
        def ready(cluster: Json) -> bool:
            if reason := "it has been deleted" if cluster is None else _failure(cluster):
                raise Failed(f"The cluster {context.id} cannot be used: {reason}")
            running = (each["status"] in ("ACTIVE", "HEALTHY") for each in cluster["instances"])
            return cluster["task"]["name"] == "NONE" and all(running)

        return item if ready(item) else await self.wait_for(context, ready, "built")

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await self.wait_for(
                context, lambda item: item is None or item["task"]["name"] in ("NONE", "DELETING"), "idle"
            )
        await super().delete(context)
