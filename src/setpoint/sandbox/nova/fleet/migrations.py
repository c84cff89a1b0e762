"""The records of servers' moves, and of why one failed."""

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import states
from setpoint.sandbox.nova.base import route, since
from setpoint.sandbox.placement import ledger

FINISHED = {"confirmed", "reverted", "error", "failed", "completed", "cancelled", "done"}
NO_HOST = "No valid host was found. "
_FILTERS = ("instance_uuid", "status", "migration_type", "source_compute")


def add(cloud: Cloud, server: Row, kind: str, status: str, destination: str | None = None) -> Row:
    ends = {"source_compute": server["host"], "dest_compute": destination}
    owner = {name: server[name] for name in ("project_id", "user_id")}
    record = {"id": new_id(), "instance_uuid": server["id"], "migration_type": kind, "status": status}
    return cloud.migrations.add(record | ends | owner | {"created_at": cloud.clock.stamp(NAIVE)})


def update(cloud: Cloud, id: str, status: str, destination: str | None = None) -> Row:
    record = cloud.migrations[id]
    if status in FINISHED:
        if (
            record["migration_type"] == "live-migration"
            and status != "completed"
            and (held := ledger.held_by(cloud, id))
        ):
            ledger.assign(cloud, record["instance_uuid"], held, record)
        ledger.assign(cloud, id, {}, record)
    return cloud.migrations.save(record, status=status, dest_compute=destination or record["dest_compute"])


def hold_source(cloud: Cloud, record: Row, server: Row) -> None:
    """Until a migration has ended, it keeps what the server had on the source."""
    ledger.assign(cloud, record["id"], ledger.held_by(cloud, server["id"]), record)


def fail(cloud: Cloud, server: Row, job: Row, status: str, details: str | None) -> None:
    """The server stays as it was, with no fault."""
    update(cloud, job["migration"], status)
    states.action_failed(server, job)
    states.save(cloud, server, task_state=None, _last_failure=[job["request_id"], details])


def forget(cloud: Cloud, server: Row) -> None:
    """For a server that is deleted."""
    for record in cloud.migrations.find("instance_uuid", server["id"]):
        ledger.assign(cloud, record["id"], {}, record)
        cloud.migrations.remove(record)
    ledger.assign(cloud, server["id"], {}, server)


def involving(cloud: Cloud, host: str) -> list[Row]:
    return cloud.migrations.find("source_compute", host) + cloud.migrations.find("dest_compute", host)


@route("GET", "/os-migrations")
def list_migrations(call: Call) -> Row:
    call.require_admin("os_compute_api:os-migrations:index")
    found = involving(call.cloud, host) if (host := call.param("host")) else call.cloud.migrations.all()
    found = [each for each in found if all(call.param(name) in (None, each[name]) for name in _FILTERS)]

    def view(record: Row) -> Row:
        shown = {name: record[name] for name in (*_FILTERS, "dest_compute", "created_at")}
        shown |= {
            "id": record["_seq"],
            "source_node": shown["source_compute"],
            "dest_node": shown["dest_compute"],
        }
        return shown | since(call, 59, {"uuid": record["id"]})

    return listing(call, "migrations", page(call, found, call.cloud.migrations.get), view)


@route("GET", "/servers/{}/os-instance-actions/{}")
def show_action(call: Call, id: str, request_id: str) -> Row:
    server = states.get(call, id)
    entry = next((each for each in server["_history"] if each["request_id"] == request_id), None)
    if entry is None:
        raise Refusal(404, f"Action {request_id} not found")
    failed_request, details = server.get("_last_failure", (None, None))
    event = {
        "event": entry["action"],
        "start_time": entry["start_time"],
        "result": entry["message"] or "Success",
    }
    event |= since(call, 84, {"details": details if failed_request == request_id else None})
    return {"instanceAction": entry | {"instance_uuid": id, "events": [event]}}
