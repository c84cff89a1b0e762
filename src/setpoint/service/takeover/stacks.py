"""Reads one root stack, with all beneath it, from Heat's database."""

import base64
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from setpoint.engine.operations.importing.inputs import bundle_from
from setpoint.model.bundle import Bundle
from setpoint.model.heat import HeatRow, HeatSnapshot, HeatStack
from setpoint.model.imported import HeatRecords
from setpoint.model.records import Event, Status, Verb
from setpoint.model.values import Json
from setpoint.service.takeover.database import Reading, Row, Unreadable, moment, parsed
from setpoint.service.takeover.issued import Issuer
from setpoint.service.takeover.software import config_view, deployment_view

_DEEPEST = 100
_NOT_SECRET = ("access_key", "credential_id")
_TEMPLATE_VERBS = (Verb.CREATE, Verb.ADOPT, Verb.UPDATE, Verb.ROLLBACK, Verb.RESTORE, Verb.DELETE)


class StackReader:
    def __init__(self, heat: Reading, issuer: Issuer, with_globals: Callable[[Bundle], Bundle]) -> None:
        """`with_globals` adds Heat's global environments to a bundle."""
        self._heat, self._issuer, self._with_globals = heat, issuer, with_globals
        self._files: dict[int, dict[str, Json]] = {}
        self._fetched: dict[str, Json] = {}
        """The nested templates that Heat fetched, by URL. That may give another by now."""
        self._user_id: str | None = None

    def root(self, stack_id: str) -> HeatStack:
        """Raises `Unreadable`."""
        try:
            row = self._heat.by_id("stack", stack_id)
            if row is None or row["deleted_at"]:
                raise Unreadable("Heat has deleted it meanwhile.")
            return self._stack(row, 0)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Unreadable(
                f"Its records in Heat's database are damaged ({type(error).__name__})."
            ) from None

    def _stack(self, row: Row, depth: int) -> HeatStack:
        if depth > _DEEPEST:
            raise Unreadable("Its nested stacks contain each other.")
        heat = self._heat
        tags = heat.rows("SELECT tag FROM stack_tag WHERE stack_id = :id ORDER BY id", id=row["id"])
        stack = HeatStack(
            id=row["id"],
            name=row["name"],
            project_id=row["tenant"],
            owner=row["username"] or "",
            tags=[each["tag"] for each in tags],
            timeout_minutes=row["timeout"],
            rollback=not row["disable_rollback"],
            user_project_id=row["stack_user_project_id"],
            template_id=row["raw_template_id"],
            **_progress(row),
        )
        if row["owner_id"] is None:
            self._add_trust(stack, row["user_creds_id"])
        has_failed = stack.status is not Status.COMPLETE and stack.verb in _TEMPLATE_VERBS
        stack.is_settled = not has_failed and not (row["convergence"] and row["prev_raw_template_id"])
        if stack.verb is Verb.DELETE and row["convergence"]:  # Heat deletes by updating to an empty template.
            stack.template_id = row["prev_raw_template_id"] or stack.template_id
        children = heat.rows("SELECT * FROM stack WHERE owner_id = :id AND deleted_at IS NULL", id=stack.id)
        # The legacy engine moves what it replaces to a backup stack, until the update has succeeded.
        backups = [each for each in children if each["backup"]]
        found = [pair for each in (row, *backups) for pair in self._rows(stack, each)]
        stack.rows = [each for each, _ in found]
        for each, cached in found:
            each.known_attributes = self._issuer.attributes(stack, each, stack.rows) | cached
            each.credentials = self._issuer.credentials(each)
        by_standing = sorted(stack.rows, key=partial(_standing, stack))
        best = {each.name: each for each in by_standing}.values()
        stack.resources = {each.name: each for each in sorted(best, key=lambda it: (it.created_at, it.name))}
        for each in (each for each in stack.rows if each is not stack.resources[each.name]):
            each.records = replace(each.records, is_replaced=True)
        self._add_nested(stack, [each for each in children if not each["backup"]], depth)
        template_ids = {stack.template_id, *(each.template_id for each in stack.rows)}
        stack.templates = {each: self._template(each, stack) for each in template_ids}
        stack.events, stack.snapshots = list(self._events(stack)), list(self._snapshots(stack.id))
        ended = {each.path: each.time for each in stack.events if not each.state.endswith(Status.IN_PROGRESS)}
        for each in stack.rows:
            if each.nested and each.name in ended:
                each.nested.is_updated_alone = (each.nested.updated_at or 0) > ended[each.name]
        return stack

    def _add_trust(self, stack: HeatStack, creds_id: int | None) -> None:
        if creds := self._heat.by_id("user_creds", creds_id):
            stack.project_name = creds["tenant"] or ""
            self._heat.decrypt(creds["decrypt_method"], creds["password"])  # It tells a wrong key.
            if trust_id := self._heat.decrypt(creds["decrypt_method"], creds["trust_id"]):
                user_id = self._user_id = creds["trustor_user_id"]
                stack.trust = {"trust_id": trust_id, "user_id": user_id, "roles": [], "of_heat": True}

    def _rows(self, stack: HeatStack, holder: Row) -> Iterator[tuple[HeatRow, dict[str, Json]]]:
        """The rows of a stack or of its backup, each with the attributes that Heat has cached."""
        heat, private = self._heat, defaultdict(list)
        for each in heat.rows(
            "SELECT resource_data.* FROM resource_data JOIN resource ON resource.id = resource_id "
            "WHERE stack_id = :id",
            id=holder["id"],
        ):
            private[each["resource_id"]].append(each)
        for row in heat.rows(
            "SELECT resource.*, given.data AS given, given.encrypted AS given_encrypted, "
            "cached.data AS cached, cached.encrypted AS cached_encrypted FROM resource "
            "LEFT JOIN resource_properties_data given ON given.id = rsrc_prop_data_id "
            "LEFT JOIN resource_properties_data cached ON cached.id = attr_data_id "
            "WHERE stack_id = :id ORDER BY resource.id",
            id=holder["id"],
        ):
            if (row["action"], row["status"]) == (Verb.DELETE, Status.COMPLETE):
                continue
            entries = private[row["id"]]
            data = {
                each["key"]: heat.decrypt(each["decrypt_method"], each["value"])
                if each["redact"]
                else each["value"]
                for each in entries
            }
            properties = heat.decrypted_map(row["given"], row["given_encrypted"])
            if properties is None:
                properties = heat.decrypted_map(row["properties_data"], row["properties_data_encrypted"])
            secret = (each["key"] for each in entries if each["redact"] and each["key"] not in _NOT_SECRET)
            yield (
                HeatRow(
                    id=row["id"],
                    name=row["name"],
                    physical_id=row["nova_instance"] or None,
                    physical_name=f"{stack.name}-{row['name']}-{_short_id(row['uuid'])}",
                    template_id=row["current_template_id"] or holder["raw_template_id"],
                    properties=properties,
                    requires=parsed(row["requires"]) or (),
                    records=HeatRecords(
                        {key: value for key, value in data.items() if value is not None},
                        parsed(row["rsrc_metadata"]) or {},
                        self._user_id,
                    ),
                    secrets=[text for key in secret if (text := data[key])],
                    software=self._software(
                        stack.project_id, row["nova_instance"], (properties or {}).get("config")
                    ),
                    **_progress(row),
                ),
                heat.decrypted_map(row["cached"], row["cached_encrypted"]) or {},
            )

    def _software(self, project_id: str, physical_id: str | None, config_id: Json) -> dict[str, Json]:
        if not _is_uuid(physical_id) and not _is_uuid(config_id):
            return {}
        found, config_ids = {}, [physical_id, config_id]
        if physical_id and (deployment := self._heat.by_id("software_deployment", physical_id)):
            found[physical_id] = deployment_view(deployment)
            config_ids.append(deployment["config_id"])
        for each in filter(_is_uuid, config_ids):
            # A template may name any id, and another project's config must not come with it.
            if (config := self._heat.by_id("software_config", each)) and config["tenant"] == project_id:
                found[config["id"]] = config_view(config)
        return found

    def _add_nested(self, stack: HeatStack, children: Sequence[Row], depth: int) -> None:
        by_id = {each["id"]: each for each in children}
        separate = self._heat.rows(
            "SELECT stack.* FROM stack JOIN resource ON stack.id = nova_instance WHERE stack_id = :id "
            "AND owner_id IS NULL AND tenant = :project AND deleted_at IS NULL",
            id=stack.id,
            project=stack.project_id,
        )
        by_id |= {each["id"]: each for each in separate}
        for row in stack.rows:
            if child := by_id.pop(row.physical_id, None):
                row.nested = self._stack(child, depth + 1)
        for child in by_id.values():  # Heat was stopped between making the stack and noting its id.
            holder = stack.resources.get(child["parent_resource_name"])
            if holder and holder.state == "CREATE_IN_PROGRESS" and not holder.physical_id:
                holder.nested = self._stack(child, depth + 1)

    def _template(self, template_id: int, stack: HeatStack) -> Callable[[], Bundle]:
        heat = self._heat
        if (row := heat.by_id("raw_template", template_id)) is None:
            raise Unreadable("Heat's database lacks one of its templates.")
        template, environment = parsed(row["template"]), parsed(row["environment"]) or {}
        for name in environment.get("encrypted_param_names") or ():
            if isinstance(value := environment["parameters"].get(name), list) and len(value) == 2:
                environment["parameters"][name] = heat.decrypt(*value)
        if (files_id := row["files_id"]) and files_id not in self._files:
            self._files[files_id] = parsed((heat.by_id("raw_template_files", files_id) or {})["files"]) or {}
        files = self._files[files_id] if files_id else parsed(row["files"]) or {}
        if template_id == stack.template_id:
            self._note_fetched(stack, template, environment)
        return self._bundle(template, environment, files)

    def _note_fetched(self, stack: HeatStack, template: Json, environment: Json) -> None:
        declared = template.get("resources") or template.get("Resources") or {}
        for name, nested in ((name, row.nested) for name, row in stack.resources.items() if row.nested):
            written = declared.get(name, {}).get("type") or declared.get(name, {}).get("Type")
            url = (environment.get("resource_registry") or {}).get(written, written)
            if isinstance(url, str) and url.startswith(("http://", "https://")):
                row = self._heat.by_id("raw_template", nested.template_id)
                self._fetched[url] = row and parsed(row["template"])

    def _bundle(self, template: Json, environment: Json, files: Mapping[str, Json]) -> Callable[[], Bundle]:
        return cache(
            lambda: self._with_globals(bundle_from(template, environment, {**self._fetched, **files}))
        )

    def _events(self, stack: HeatStack) -> Iterator[Event]:
        for row in self._heat.rows(
            "SELECT id, uuid, created_at, resource_name, resource_type, physical_resource_id, "
            "resource_action, resource_status, resource_status_reason FROM event "
            "WHERE stack_id = :id ORDER BY id",
            id=stack.id,
        ):
            yield Event(
                number=row["id"],
                time=moment(row["created_at"]),
                stack_id=stack.id,
                path=row["resource_name"],
                type_name=row["resource_type"],
                physical_id=row["physical_resource_id"] or None,
                state=f"{row['resource_action']}_{row['resource_status']}".upper(),
                reason=row["resource_status_reason"] or "",
                heat_id=row["uuid"],
                is_stacks_own=row["physical_resource_id"] == stack.id,
            )

    def _snapshots(self, stack_id: str) -> Iterator[HeatSnapshot]:
        heat = self._heat
        for row in heat.rows("SELECT * FROM snapshot WHERE stack_id = :id ORDER BY created_at", id=stack_id):
            data = parsed(row["data"]) or {}
            resources = dict(data.get("resources") or {})
            if "resource_snapshot" in heat.tables:
                apart = heat.rows("SELECT * FROM resource_snapshot WHERE snapshot_id = :id", id=row["id"])
                resources |= {each["resource_name"]: parsed(each["data"]) for each in apart}
            given = data.get("template"), data.get("environment") or {}, data.get("files") or {}
            yield HeatSnapshot(
                id=row["id"],
                name=row["name"],
                status=Status.FAILED if row.get("action") == Verb.DELETE else row["status"],
                reason=row["status_reason"] or "",
                created_at=moment(row["created_at"]),
                bundle=self._bundle(*given) if data else None,
                resources={
                    name: (each["type"], each["resource_data"])
                    for name, each in resources.items()
                    if each and each.get("resource_data")
                },
            )


def _progress(row: Row) -> dict[str, Json]:
    return {
        "verb": Verb(row["action"] or Verb.INIT),
        "status": Status(row["status"] or Status.COMPLETE),
        "reason": row["status_reason"] or "",
        "created_at": moment(row["created_at"]),
        "updated_at": row["updated_at"] and moment(row["updated_at"]),
    }


def _standing(stack: HeatStack, row: HeatRow) -> tuple[bool, bool, bool, int]:
    """Of a resource's rows, the highest is the one that stands for it."""
    return row.exists, row.verb is not Verb.DELETE, row.template_id == stack.template_id, row.id


def _short_id(row_uuid: str) -> str:
    """The end of the names that Heat generates: the first 60 random bits of the row's UUID, in Base32."""
    return base64.b32encode((uuid.UUID(row_uuid).time << 4).to_bytes(8)).decode().lower()[:12]


def _is_uuid(value: Json) -> bool:
    return isinstance(value, str) and len(value) == 36 and value.count("-") == 4
