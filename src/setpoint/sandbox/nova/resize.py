"""Moving a server to another flavor and host. Its `_move` holds what a revert goes back to."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import flavors, limits, scheduler, states
from setpoint.sandbox.nova.base import action
from setpoint.sandbox.nova.fleet import hosts, migrations


@action("resize")
def resize(call: Call, server: Row, arguments: object) -> None:
    fields = {"flavorRef": flavors.reference, "OS-DCF:diskConfig": checks.one_of("AUTO", "MANUAL")}
    given = checks.checked("resize", arguments, checks.record(fields, ["flavorRef"]))
    states.require(call, server, "resize", ("active", "stopped"))
    old, new = server["flavor"], flavors.named_in_request(call, given["flavorRef"])
    if new["id"] == old["id"]:
        raise Refusal(400, "When resizing, instances must change flavor!")
    if old["disk"] and not new["disk"] and server["image_id"]:
        raise Refusal(400, "Resize to zero disk flavor is not allowed.")
    growth = {"cores": new["vcpus"] - old["vcpus"], "ram": new["ram"] - old["ram"]}
    limits.check_room(call, server["project_id"], **growth)
    begin_move(call, server, new, action="resize")


def begin_move(call: Call, server: Row, flavor: Row, *, action: str, only: str | None = None) -> None:
    """With the flavor that the server has, this is a cold migration."""
    states.require(call, server, action, ("active", "stopped"))
    hosts.require_up(call.cloud, server["host"])
    record = migrations.add(
        call.cloud, server, "resize" if action == "resize" else "migration", "pre-migrating"
    )
    details = {"flavor": flavor, "only": only, "migration": record["id"]}
    states.begin(call, server, action, "resize_prep", "server.resize", **details)


@states.server_transition("server.resize", fallible=True)
def _moved(cloud: Cloud, server: Row, job: Row) -> None:
    resized = server | {"flavor": job["flavor"]}
    host = scheduler.pick_host(cloud, resized, avoid=[server["host"]], only=job["only"])
    if host is None or states.doomed(server, job, "cold_migration"):
        migrations.fail(cloud, server, job, "error", "Resize error" if host else migrations.NO_HOST)
        return
    move = {name: server[name] for name in ("host", "flavor", "vm_state")} | {"migration": job["migration"]}
    migrations.hold_source(cloud, migrations.update(cloud, job["migration"], "finished", host), server)
    changes = {"flavor": job["flavor"], "vm_state": "resized", "task_state": None, "_move": move}
    scheduler.place(cloud, server, host, **changes)


def _conclude(call: Call, server: Row, verb: str, task: str | None, name: str) -> None:
    states.require(call, server, verb, ("resized",))
    if not (move := server.pop("_move", None)):
        raise Refusal(400, "Instance has not been resized.")
    if task is None:
        hosts.require_up(call.cloud, move["host"])
    migrations.update(call.cloud, move["migration"], "reverting" if task else "confirming")
    states.begin(call, server, verb, task, name, move=move)


@action("confirmResize")
def confirm(call: Call, server: Row, arguments: object) -> Reply:
    # Nova shows no task while it confirms.
    _conclude(call, server, "confirmResize", None, "server.confirm_resize")
    return Reply(204)


@action("revertResize")
def revert(call: Call, server: Row, arguments: object) -> None:
    _conclude(call, server, "revertResize", "resize_reverting", "server.revert_resize")


@states.server_transition("server.confirm_resize")
def _confirmed(cloud: Cloud, server: Row, job: Row) -> None:
    migrations.update(cloud, job["move"]["migration"], "confirmed")
    states.save(cloud, server, vm_state=job["move"]["vm_state"])


@states.server_transition("server.revert_resize")
def _reverted(cloud: Cloud, server: Row, job: Row) -> None:
    move = job["move"]
    migrations.update(cloud, move["migration"], "reverted")
    scheduler.place(
        cloud, server, move["host"], flavor=move["flavor"], vm_state=move["vm_state"], task_state=None
    )
