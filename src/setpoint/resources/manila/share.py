"""OS::Manila::Share"""

from collections.abc import Sequence
from dataclasses import replace

from setpoint.model.capabilities import ChangeRules
from setpoint.model.capture import Found, Project
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Effect
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.capturing import public_part, withheld
from setpoint.resources.effects import refused_unless_replaced
from setpoint.resources.manila import access_rules
from setpoint.resources.manila.base import ManilaType
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_links import as_texts, changed_entries, drifted_entries
from setpoint.resources.rest_requests import segment

_PROTOCOLS = {name.upper(): name for name in ("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS")}
_IN_UPDATES = {"name": "display_name", "description": "display_description"}
_RECYCLE_BIN = "2.69"
_DUE = "due to be deleted"
_RULE = {
    "access_to": Property(
        "string", "The client: an address or range, a user, or a certificate's name.", required=True
    ),
    "access_type": Property(
        "string",
        "What `access_to` is.",
        required=True,
        constraints=[AllowedValues(["ip", "user", "cert", "cephx"])],
    ),
    "access_level": Property(
        "string",
        "Whether the client may only read. Otherwise it may write too.",
        constraints=[AllowedValues(["ro", "rw"])],
    ),
}


class Share(ManilaType, ChangeRules):
    """A file system that several servers can mount at once."""

    name = "OS::Manila::Share"
    properties = {
        "share_protocol": Property(
            "string",
            "How clients mount it.",
            required=True,
            constraints=[AllowedValues([*_PROTOCOLS.values()])],
        ),
        "size": Property(
            "integer",
            "The size in GiB, which an update can raise but not lower.",
            required=True,
            updatable=True,
        ),
        "snapshot": Property(
            "string", "A snapshot whose files it starts with.", refers_to="manila.share_snapshot"
        ),
        "name": Property("string", "The share's name.", updatable=True),
        "metadata": Property("map", "Keys and values that are kept with the share.", updatable=True),
        "share_network": Property(
            "string", "The share network on which it is served.", refers_to="manila.share_network"
        ),
        "description": Property("string", "A note on the share.", updatable=True),
        "share_type": Property(
            "string", "The type, which decides the back end.", refers_to="manila.share_type"
        ),
        "is_public": Property("boolean", "Whether every project can see it.", default=False, updatable=True),
        "access_rules": Property(
            "list", "Who may mount it.", default=[], updatable=True, items=Property("map", properties=_RULE)
        ),
    }
    attributes = {
        "availability_zone": Attribute("string", "The zone that it is in.", live=True),
        "host": Attribute(
            "string", "Its back end and pool, which only an administrator is shown.", live=True
        ),
        "export_locations": Attribute("list", "The paths by which it is mounted.", live=True),
        "share_server_id": Attribute(
            "string", "The server that exports it, which only an administrator is shown.", live=True
        ),
        "created_at": Attribute("string", "When it was made."),
        "status": Attribute("string", "Its present status, such as `available`.", live=True),
        "project_id": Attribute("string", "The project that owns it."),
    }
    path, envelope = "/shares", "share"
    renamed = {"share_protocol": "share_proto", "share_type": "share_type"}
    not_fields = frozenset({"metadata", "access_rules"})
    not_captured = frozenset({"snapshot"})
    blanks = {"description": ""}
    pending = frozenset({"creating", "extending", "shrinking", "reverting", "replication_change"})
    failed, gone = frozenset({"error", "error_deleting"}), frozenset({"deferred_deleting"})
    deletes_slowly = survives_error = True

    def loses_data(self, state: State) -> str | None:
        """A share that was not seen to become ready may have done so since, and been used."""
        empty = state.physical_id is None or state.observed.get("status") in ("error", "creating")
        return "the share's files" if state.made or not empty else None

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        old, new = before.get("size"), after.get("size")
        if key == "size" and isinstance(old, int) and isinstance(new, int) and new < old:
            return refused_unless_replaced(self, before, after)
        return super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return "an update cannot shrink a share"

    def broken(self, state: State) -> str | None:
        if due := state.observed.get(RELATED, {}).get(_DUE):
            return f"it is in Manila's recycle bin, and will be deleted with its files {due}"
        return super().broken(state)

    def remedy(self, state: State) -> str | None:
        is_in_bin = _DUE in state.observed.get(RELATED, {})
        return f"To keep it, run `openstack share restore {state.physical_id}`." if is_in_bin else None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        if action is not Action.UPDATE or "access_rules" not in changed:
            return None
        rules = changed["access_rules"] if is_known(changed["access_rules"]) else None
        kept = all(access_rules.is_among(each, rules or ()) for each in _rules(old.properties))
        return None if kept else "network"

    def merges(self, key: str) -> bool:
        return key in self.not_fields

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        return super().agrees(key, live, wanted.upper() if key == "share_protocol" else wanted)

    def live_properties(self, state: State) -> Properties:
        declared, live = _rules(state.properties), state.observed.get(RELATED, {}).get("access_rules")
        rules = [each for each in declared if live is None or access_rules.is_among(each, live)]
        rules += [
            access_rules.written(each)
            for each in (live or () if declared else ())
            if access_rules.is_shown(each) and not access_rules.is_among(each, declared)
        ]
        return {
            **super().live_properties(state),
            **drifted_entries(state, "metadata", state.observed.get("metadata") or {}),
            **({} if rules == declared else {"access_rules": rules}),
        }

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        related: dict[str, Json] = {}
        if not wanted and await (api := self.api(context.cloud)).supports(_RECYCLE_BIN):
            # Its status stays `available` there.
            share = (await api.get_or_none(self.url(context.id), version=_RECYCLE_BIN) or {}).get("share", {})
            if share.get("is_soft_deleted"):
                due = share.get("scheduled_to_be_deleted_at")
                related[_DUE] = f"on {due[:10]} at {due[11:16]} UTC" if due else "soon"
        if "export_locations" in wanted:
            path = f"{self.url(context.id)}/export_locations"
            places = await self.api(context.cloud).listing(path, "export_locations", version=self.version)
            related["export_locations"] = [each["path"] for each in places]
        if _rules(context.properties) and item["status"] != "deleting":
            rules = await access_rules.listed(context.cloud, context.id)
            related["access_rules"] = [each for each in rules if each["state"] != "error"]
        return related

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.fetch_or_none(context)
        if item is None or item["status"] == "deleting":
            return ()
        rules = await access_rules.listed(context.cloud, context.id)
        snapshots = await self.api(context.cloud).listing(
            "/snapshots/detail", "snapshots", {"share_id": context.id}, version=self.version
        )
        return [
            *(Cascaded("access rule", each["id"]) for each in rules),
            *(
                Cascaded("snapshot", each["id"], own=False, blocks=True)
                for each in snapshots
                if each["status"] != "deleting"
            ),
        ]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        if item["status"] == "deleting":
            return None
        # Keys that start with two underscores are Manila's own.
        metadata = {key: text for key, text in item["metadata"].items() if not key.startswith("__")}
        rules = await access_rules.listed(project.cloud, item["id"])
        shown = [each for each in rules if each["state"] != "error" and access_rules.is_shown(each)]
        properties = changed(
            plain,
            share_protocol=_PROTOCOLS.get(item["share_proto"], item["share_proto"]),
            metadata=public_part(metadata) or None,
            access_rules=sorted(map(access_rules.written, shown), key=str) or None,
        )
        return replace(plain, properties=properties, caveats=list(withheld(metadata)))

    async def post(self, context: Context, body: Json) -> str:
        return await super().post(context, {**body, "metadata": as_texts(context.properties["metadata"])})

    async def changes(self, context: Context, update: Update) -> dict[str, Json]:
        return {key: each for key, each in (await super().changes(context, update)).items() if key != "size"}

    async def put(self, context: Context, body: Json) -> Json:
        return await super().put(context, {_IN_UPDATES.get(key, key): value for key, value in body.items()})

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update is None or "access_rules" in update.keys:
            earlier = (
                [rule for each in update.earlier("access_rules") for rule in each or ()] if update else []
            )
            await access_rules.converge(context, _rules(context.properties), earlier)
        if update is None:
            return item
        if "size" in update.keys:
            item = await self._extended(context, item)
        api, path = self.api(context.cloud), f"{self.url(context.id)}/metadata"
        entries, removed = changed_entries(context, update, "metadata")
        for key in removed:
            await api.delete(f"{path}/{segment(key)}", version=self.version)
        if entries:
            await api.post(path, {"metadata": entries}, version=self.version)
        return await self.fetch(context) if entries or removed else item

    async def _extended(self, context: Context, item: Json) -> Json:
        size = context.properties["size"]
        if item["size"] > size:
            raise Failed(f"The share has {item['size']} GiB, and an update cannot shrink it. Give that size.")
        if item["size"] < size:
            path, body = f"{self.url(context.id)}/action", {"extend": {"new_size": size}}
            await self.api(context.cloud).post(path, body, version=self.version)
            item = await self.when_ready(context, await self.fetch(context))
        if item["size"] < size:
            raise Failed(f"Manila could not extend the share {context.id}, whose status is {item['status']}")
        return item

    async def delete(self, context: Context) -> None:
        """Manila refuses to delete a share that is in mid-change, or is being deleted."""

        def is_still(item: Json) -> bool:
            return item is None or item["status"] not in {*self.pending, "deleting"}

        if context.physical_id and not is_still(await self.fetch_or_none(context)):
            await self.wait_for(context, is_still, "ready for deletion")
        await super().delete(context)


def _rules(properties: Properties) -> list[Json]:
    return properties.get("access_rules") or []
