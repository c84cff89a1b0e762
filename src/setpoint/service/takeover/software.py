"""Heat's software configs and deployments. Those that no resource stands for are stored by themselves."""

from collections import defaultdict
from collections.abc import Collection

from setpoint.model.software import Config, Deployment
from setpoint.model.values import Json, timestamp
from setpoint.service.takeover.database import Reading, Row, moment, parsed
from setpoint.store.store import Store

_CONFIG_KEYS = ("id", "name", "group", "config", "inputs", "outputs", "options")
_DEPLOYMENT_KEYS = (
    "id",
    "server_id",
    "config_id",
    "action",
    "status",
    "status_reason",
    "stack_user_project_id",
)


def config_view(row: Row) -> dict[str, Json]:
    content = parsed(row["config"]) or {}
    return {
        **{key: row[key] for key in ("id", "name", "group")},
        **{key: content.get(key) for key in ("config", "options")},
        **{key: content.get(key) or [] for key in ("inputs", "outputs")},
        "creation_time": timestamp(moment(row["created_at"])),
    }


def deployment_view(row: Row) -> dict[str, Json]:
    return {
        **{key: row[key] for key in _DEPLOYMENT_KEYS},
        **{key: parsed(row[key]) for key in ("input_values", "output_values")},
        "updated_at": row["updated_at"] and moment(row["updated_at"]),
    }


def free_standing(heat: Reading) -> dict[str, list[tuple[str, str]]]:
    """By project, the table and the id of each record that was made through the API, or left by a stack."""
    held = {
        row["nova_instance"]
        for row in heat.rows(
            "SELECT nova_instance FROM resource JOIN stack ON stack.id = stack_id WHERE deleted_at IS NULL"
        )
    }
    deployments = heat.rows("SELECT id, tenant, config_id FROM software_deployment")
    held |= {row["config_id"] for row in deployments if row["id"] in held}
    found = defaultdict(list)
    for table, rows in (
        ("software_config", heat.rows("SELECT id, tenant FROM software_config")),
        ("software_deployment", deployments),
    ):
        for row in (each for each in rows if each["id"] not in held):
            found[row["tenant"]].append((table, row["id"]))
    return found


def take_over(
    heat: Reading, store: Store, region: str, project_id: str, records: Collection[tuple[str, str]]
) -> None:
    """Store a project's records, except those of an earlier takeover, which may be deleted by now."""
    earlier = set(store.site.get("heat software", project_id) or ())
    for table, record_id in records:
        if record_id in earlier or (row := heat.by_id(table, record_id)) is None:
            continue
        shared: dict[str, Json] = {"project_id": project_id, "created_at": moment(row["created_at"])}
        if table == "software_deployment":
            if not store.deployments.count(region, id=record_id):
                store.deployments.add(region, Deployment(**deployment_view(row), **shared))
        elif not store.configs.count(region, id=record_id):
            shown = config_view(row)
            store.configs.add(region, Config(**{key: shown[key] for key in _CONFIG_KEYS}, **shared))
    store.site.set("heat software", project_id, sorted(earlier | {record_id for _, record_id in records}))
