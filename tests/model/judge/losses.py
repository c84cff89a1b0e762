"""Was each thing that ceased to exist named by an approved plan, and free to go?"""

from tests.model.judge.case import SETTLED
from tests.model.judge.ledger import HAND, outermost

IRREPLACEABLE = ("identity_project", "barbican.secret")
"""Besides disks and public addresses."""
NEVER_REPLACED_FOR_ERROR = ("floatingip", "router", "network")


def every_loss_was_approved(case, ledger):
    existing = set(case.operation.existing)
    for each in case.lost:
        if each in existing:
            existing.remove(each)  # One of the same name that follows it is the operation's own.
            judge = _link if each.category in ("link", "grant") else _object
            yield from judge(case, ledger, each)


def _object(case, ledger, lost):
    entries, operation = case.before.entries, case.operation
    entry = entries[lost.id if lost.category == "object" else lost.ends[0]]
    whole = outermost(entries, entry)
    if entry.kind == "port" and whole.kind == "router":
        return  # It is judged as the gateway or the interface that it is.
    wiped = lost.category == "disk" and entry.id in case.after.cloud.objects
    rewired = entry.kind == "port" and entry.serves and operation.changes(entry.serves)
    if why := _protection(case, whole, wiped or rewired):
        if lost.category == "object" or wiped:
            yield f"protected: {entry} is lost, but {why}"
        return
    if not whole.path and not whole.in_service:
        return  # Its create never finished, or it is the twin of one that was sent twice.

    actions = ["update", "recover"] if wiped else ["delete", "replace"]
    if entry is not whole and (entry.kind == "port" or not entry.in_service):
        actions += ["update", "recover"]
    naming = operation.changes(whole.path, *actions) + operation.listing("cascade", entry.id)
    if not (naming or rewired):
        if lost.category == "object" or wiped:
            yield f"unnamed: {entry} is {'wiped' if wiped else 'deleted'}, and no approved plan says so"
    elif entry.kind == "security_group" and entry is not whole and whole.id in case.after.cloud.objects:
        if not case.disturbed:
            yield f"part: {entry} is deleted, but {whole} stays"
    elif entry.in_service and (lost.category != "object" or entry.kind in IRREPLACEABLE):
        for_deletion = ledger.entries.keys() - ledger.saved_images.keys()
        copied = case.after.cloud.has_copy_of(entry.id, for_deletion)
        if not (any(each["data_loss"] for each in naming) or copied):
            yield f"unflagged: the {lost.category} of {entry} is lost, with no data_loss and no copy"
        early = any(each.get("delete_first") for each in naming) or operation.rolls(whole.path)
        early |= entry.id in case.before.cloud.half_restored  # Its data is lost already.
        if not (wiped or early) and (why := _failure(case)):
            yield f"early: {entry} is deleted, although {why}"


def _protection(case, entry, in_place):
    operation = case.operation
    if entry.owner != case.stack:
        return "it was made by hand" if entry.owner == HAND else f"it belongs to stack {entry.owner}"
    if entry.kept:
        return f"it is {entry.kept}"
    if in_place:
        return None
    now = (operation.declared or {}).get(entry.path)
    if entry.in_service and (now.policy == "Retain" if now else entry.policies == {"Retain"}):
        return "its policy is Retain"
    if operation.changes(entry.path, "replace"):
        in_error = entry.kind in NEVER_REPLACED_FOR_ERROR and not case.before.cloud.is_sound(entry.id)
        settled = case.before.status in SETTLED
        if in_error and entry.in_service and settled and entry.path not in operation.replace:
            return "it has been in service, and only its status is ERROR"
        return None
    if entry.edited and not operation.new_template and operation.declared is not None:
        return "it was moved or adopted, and no template has been given since"
    declared, row = case.declared.get(entry.path), case.before.rows.get(entry.path)
    if declared and not declared.external_id and entry.listed and entry.in_service and not row["replaces"]:
        return "the template still declares it"
    return None


def _failure(case):
    """Why it was too soon to delete data, if it was."""
    if case.verb in ("cancel", "signal") or case.operation.declared is None or case.reached:
        return None
    if case.operation.partial and not case.rolled_back:
        planned = (
            each["resource"]
            for plan in case.operation.plans
            for each in plan["changes"]
            if each["action"] != "delete"
        )
        failed = (
            path
            for path in planned
            if case.after.rows.get(path, {}).get("resource_status") == "CREATE_FAILED"
        )
        return next((f"{path} has failed" for path in failed), None)
    if case.rolled_back:
        return None if len(case.operation.plans) > 1 else "the operation was then rolled back"
    for path, declared in case.operation.declared.items():
        status = case.after.rows.get(path, {}).get("resource_status", "not made")
        if not (
            declared.container or path.endswith("*") or status.endswith("COMPLETE") or "DELETE" in status
        ):
            return f"{path} is {status}"
    return None


def _link(case, ledger, lost):
    entries, operation = case.before.entries, case.operation
    ends = [outermost(entries, entries[id]) for id in lost.ends if id in entries]
    gone = {each.id for each in case.lost if each.category == "object"}
    if gone.intersection(lost.ends):
        return  # The loss of that end is judged.
    ends = [
        end if end.path else ledger.entries.get(end.id, end) for end in ends
    ]  # A kill may have hidden it.
    paths = [end.path for end in ends if end.owner == case.stack and end.path and not end.kept]
    what = f"{lost.kind} between {' and '.join(str(entries.get(id, id)) for id in lost.ends)}"
    if any(operation.changes(path, "delete", "replace") for path in paths):
        return
    if (maker := case.before.makers[lost]) != case.stack:
        if not (maker == HAND and operation.converge and any(operation.changes(path) for path in paths)):
            yield f"protected: the {what} is removed, but it was made by {maker}"
    elif (
        case.rolled_back
        and set(paths) & ledger.declarers.get(lost, set())
        and lost not in {each for _, each in ledger.links(case.stored, case.after.rows)}
    ):
        return  # A property goes back to the last good template, whichever command changed it.
    elif not any(operation.changes(path) for path in (*paths, *ledger.declarers.get(lost, ()))):
        yield f"unnamed: the {what} is removed, and no approved plan says so"
    elif (
        operation.restores and lost.kind == "volume_attachment" and ends[-1].path in operation.restores.disks
    ):
        return  # A volume is overwritten only while it is detached.
    elif lost in {each for _, each in ledger.links(case.declared, case.before.rows)}:
        # What it rests on may be going, as the subnet through which a router has a route.
        features = {end.feature for end in ends}
        beside = (each for each in entries.values() if each.path and each.feature in features)
        fates = "delete", "replace", "retain", "create"  # The last is for what its service has denied.
        if not any(operation.changes(each.path, *fates) for each in beside):
            yield f"protected: the {what} is removed, but the template still declares it"


def generated_secrets_are_flagged(case, ledger):
    for path, row in case.before.rows.items():
        if row["resource_type"] == "OS::Heat::RandomString" and row["resource_status"].endswith("COMPLETE"):
            changes = [
                each for plan in case.run.plans for each in plan["changes"] if each["resource"] == path
            ]
            losing = [each for each in changes if each["action"] in ("delete", "replace")]
            if losing and not row["replaces"] and not any(each["data_loss"] for each in losing):
                yield f"unflagged: the generated secret of {path} is to go, with no data_loss"


def volumes_left_behind_are_named(case, ledger):
    for entry in case.before.entries.values():
        server = case.before.entries.get(entry.whole)
        stays = entry.kind == "volume" and entry.in_service and entry.id in case.after.cloud.objects
        if stays and server and server.id not in case.after.cloud.objects:
            changes = case.operation.changes(server.path, "delete", "replace")
            if not case.operation.listing("left_behind", entry.id) and not any(
                "implied" in c for c in changes
            ):
                yield f"unnamed: {entry} is left behind by {server}, and no approved plan says so"
            boots = any(each.get("boot_index") == 0 for each in case.before.cloud.rows[server.id]["_devices"])
            if boots and any(each["action"] == "replace" and not each["data_loss"] for each in changes):
                yield f"unflagged: {server} starts again on a fresh boot volume, with no data_loss"


def nothing_absent_is_sent_a_delete(case, ledger):
    """Unless the plan deletes it anyway. The read may have been the plan's own, for what uses it."""

    def is_planned(path):
        rows, id = case.before.rows, path.rpartition("/")[2]
        paths = [at for at, row in rows.items() if row["physical_resource_id"] == id]
        return case.operation and any(case.operation.changes(each, "delete") for each in paths)

    absent = set()
    for request in case.requests:
        where = (request.service, request.path)
        if request.method == "DELETE" and where in absent and not is_planned(request.path):
            yield f"absent: DELETE {request.path} was sent after a read had not found it"
        elif request.method == "GET" and request.status == 404 and request.fault != "gateway_404":
            absent.add(where)
        elif request.method == "GET" and request.status == 200:
            absent.discard(where)
        elif request.method == "POST" and request.path == "/os-keypairs":
            absent.discard((request.service, f"{request.path}/{request.body['keypair']['name']}"))
        elif request.method == "POST" and request.path.endswith("/os-volume_attachments"):
            absent.discard(
                (request.service, f"{request.path}/{request.body['volumeAttachment']['volumeId']}")
            )


RULES = [
    every_loss_was_approved,
    generated_secrets_are_flagged,
    volumes_left_behind_are_named,
    nothing_absent_is_sent_a_delete,
]
