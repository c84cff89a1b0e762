"""The actions that move a server. As on the lab, the metadata `lab:live_migration_seconds` slows one down."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import resize, scheduler, states
from setpoint.sandbox.nova.base import action, needs_version, route, since
from setpoint.sandbox.nova.fleet import hosts, migrations
from setpoint.sandbox.placement import ledger


def _target(call: Call, server: Row, given: Row | None) -> str | None:
    name: str | None = (given or {}).get("host")
    if name and not call.cloud.hosts.get(name):
        raise Refusal(400, f"Compute host {name} could not be found.")
    if name == server["host"]:
        raise Refusal(400, "The target host can't be the same one.")
    return name


@action("migrate")
def migrate(call: Call, server: Row, arguments: object) -> None:
    call.require_admin("os_compute_api:os-migrate-server:migrate")
    shape = checks.optional(checks.record(since(call, 56, {"host": checks.optional(checks.text())})))
    given = checks.checked("migrate", arguments, shape)
    states.require(call, server, "migrate", ("active", "stopped"))
    resize.begin_move(call, server, server["flavor"], action="migrate", only=_target(call, server, given))


@action("os-migrateLive")
def migrate_live(call: Call, server: Row, arguments: object) -> None:
    """The destination is chosen and claimed now. Members of a group can race, as they arrive later."""
    call.require_admin("os_compute_api:os-migrate-server:migrate_live")
    fields = {"host": checks.optional(checks.text()), "block_migration": checks.one_of("auto", True, False)}
    given = checks.checked("os-migrateLive", arguments, checks.record(fields, list(fields)))
    states.require(call, server, "os-migrateLive", ("active", "paused"))
    cloud = call.cloud
    host = scheduler.pick_host(cloud, server, avoid=[server["host"]], only=_target(call, server, given))
    record = migrations.add(cloud, server, "live-migration", "running" if host else "accepted", host)
    if host:
        migrations.hold_source(cloud, record, server)
        hosts.allocate(cloud, server | {"host": host})
    slow = checks.checked("metadata", server["metadata"].get("lab:live_migration_seconds", 0), float)
    details = {"migration": record["id"], "longer": slow if host else 0}
    states.begin(call, server, "live-migration", "migrating", "server.live_migrate", **details)


@states.server_transition("server.live_migrate", fallible=True)
def _migrated(cloud: Cloud, server: Row, job: Row) -> None:
    record = cloud.migrations[job["migration"]]
    if record["status"] in migrations.FINISHED:
        return
    if not hosts.is_up(cloud.hosts[server["host"]]):
        migrations.fail(cloud, server, job, "error", f"Compute service of {server['host']} is unavailable.")
    elif not record["dest_compute"]:
        migrations.fail(cloud, server, job, "error", migrations.NO_HOST)
    elif states.doomed(server, job, "live_migration"):
        migrations.fail(cloud, server, job, "failed", None)
    else:
        migrations.update(cloud, record["id"], "completed")
        scheduler.place(cloud, server, record["dest_compute"], task_state=None)


def _running(call: Call, id: str, number: str) -> Row:
    found = [each for each in call.cloud.migrations.find("instance_uuid", id) if str(each["_seq"]) == number]
    if not found:
        raise Refusal(404, f"Migration {number} could not be found.")
    if found[0]["status"] != "running":
        raise Refusal(400, f"Migration {number} state of instance {id} is {found[0]['status']}.")
    return found[0]


@route("POST", "/servers/{}/migrations/{}/action")
def force_complete(call: Call, id: str, number: str) -> Reply:
    call.require_admin("os_compute_api:servers:migrations:force_complete")
    needs_version(call, 22)
    checks.checked(
        "action", call.body, checks.record({"force_complete": checks.anything}, ["force_complete"])
    )
    server = states.get(call, id)
    record = _running(call, id, number)
    details = {"migration": record["id"], "longer": 0}
    states.begin(call, server, "live_migration_force_complete", "migrating", "server.live_migrate", **details)
    return Reply(202)


@route("DELETE", "/servers/{}/migrations/{}")
def abort(call: Call, id: str, number: str) -> Reply:
    call.require_admin("os_compute_api:servers:migrations:delete")
    needs_version(call, 24)
    server = states.get(call, id)
    migrations.update(call.cloud, _running(call, id, number)["id"], "cancelled")
    states.record(call, server, "live_migration_abort")
    states.save(call.cloud, server, task_state=None)
    return Reply(202)


@action("evacuate")
def evacuate(call: Call, server: Row, arguments: object) -> Reply:
    call.require_admin("os_compute_api:os-evacuate")
    given = checks.checked(
        "evacuate", arguments, checks.record({"host": checks.text(), "adminPass": checks.text()})
    )
    states.require(call, server, "evacuate", ("active", "stopped", "error"), idle=False)
    if hosts.is_up(call.cloud.hosts[server["host"]]):
        raise Refusal(400, f"Compute service of {server['host']} is still in use.")
    details = {
        "only": _target(call, server, given),
        "stops": call.version >= 95 or server["vm_state"] == "stopped",
    }
    record = migrations.add(call.cloud, server, "evacuation", "accepted")
    states.begin(call, server, "evacuate", "rebuilding", "server.evacuate", migration=record["id"], **details)
    return Reply(200)


@states.server_transition("server.evacuate", fallible=True)
def _evacuated(cloud: Cloud, server: Row, job: Row) -> None:
    host = scheduler.pick_host(cloud, server, avoid=[server["host"]], only=job["only"])
    if host is None or job["failed"]:
        reason = "The host could not start the guest" if host else migrations.NO_HOST
        migrations.fail(cloud, server, job, "error", reason)
        states.put_in_error(cloud, server, reason)
        return
    # What it held on the dead host stays held until that host starts again, or its service is deleted.
    before = ledger.held_by(cloud, server["id"])
    migrations.update(cloud, job["migration"], "done", host)
    scheduler.place(cloud, server, host, vm_state="stopped" if job["stops"] else "active", task_state=None)
    ledger.assign(cloud, server["id"], before | ledger.held_by(cloud, server["id"]), server)
