"""Does a stack's snapshot hold what it should, for as long as it should, and does a restore bring it back?"""

from tests.model.declared import declarations
from tests.model.judge.case import SETTLED
from tests.model.judge.cloud import COPIES
from tests.model.judge.ledger import Snapshot
from tests.model.rest import implied


def record(case, ledger, id, design):
    """Note the snapshot that this command took."""
    cloud = case.after.cloud
    disks = {
        each.path: each.id
        for each in case.before.entries.values()
        if _has_disk(each, case) and case.before.rows[each.path]["physical_resource_id"] == each.id
    }
    new = (each for each in cloud.objects.keys() - case.before.entries if cloud.objects[each].kind in COPIES)
    copies = {each: cloud.rows[each].get("volume_id") or cloud.rows[each]["instance_uuid"] for each in new}
    for copy, source in copies.items():
        ledger.saved_images[copy] = _declared_image(case, ledger.entries[source].path)
    ledger.snapshots.append(snapshot := Snapshot(id, case.stack, design, disks, copies, case.run.status == 0))
    snapshot.paths = set(case.before.rows) if case.before.status in SETTLED else None
    return snapshot


def _has_disk(entry, case):
    if not (entry.owner == case.stack and entry.listed and entry.id in case.before.cloud.objects):
        return False
    declared = case.stored.get(entry.path)
    boots_from_image = entry.kind == "server" and case.before.cloud.rows[entry.id]["image_id"]
    return bool(entry.kind == "volume" or boots_from_image) and not (declared and declared.external_id)


def _declared_image(case, path):
    declared = case.stored.get(path) or case.stored.get(f"{path.rpartition('/')[0]}/*")
    return declared and declared.properties.get("image")


def a_complete_snapshot_has_every_disk(snapshot, cloud):
    for path, id in snapshot.disks.items() if snapshot.complete else ():
        if not cloud.has_copy_of(id, snapshot.copies):
            yield f"false success: the snapshot has no copy of {path}"
        elif [*snapshot.copies.values()].count(id) > 1:
            yield f"duplicate: the snapshot has two copies of {path}"


def a_restore_brings_the_data_back(case, ledger):
    if not (case.reached and (snapshot := case.operation.restores)):
        return
    cloud = case.after.cloud
    disks = {each.ends[0]: each for each in cloud.holdings if each.category == "disk"}
    untouched = case.operation.existing - set(case.lost)
    for path, saved in snapshot.disks.items():
        id = case.after.rows.get(path, {}).get("physical_resource_id")
        if id not in disks or snapshot.copies.get(cloud.source_of(id)) != saved or disks[id] in untouched:
            yield f"not restored: {path} does not have the data that the snapshot saved"


def a_restore_that_lacks_a_copy_takes_nothing(case, ledger):
    snapshot = case.operation.restores
    if snapshot and case.lost and (missing := snapshot.copies.keys() - case.before.entries):
        yield f"not restored: the copy {min(missing)} was gone, and yet the restore began"


def a_restore_is_refused_only_for_a_reason(case, ledger):
    snapshot, rows = case.operation.restores, case.before.rows
    if not snapshot or case.run.status != 2 or case.disturbed or case.obstructed:
        return
    same = all(rows.get(path, {}).get("physical_resource_id") == id for path, id in snapshot.disks.items())
    edited = any(each.edited for each in case.before.entries.values())
    as_saved = (
        case.stored == case.operation.declared and rows.keys() == snapshot.paths and same and not edited
    )
    whole = snapshot.copies.keys() <= case.before.entries.keys()
    if as_saved and whole and case.before.status in (*SETTLED, "SNAPSHOT_COMPLETE"):
        yield "not carried out: the stack is as it was saved, and yet the restore is refused"


def copies_go_only_with_their_snapshot(case, ledger):
    operation, cloud = case.operation, case.after.cloud
    destroys = case.verb in ("destroy", "resume") and operation.declared is None
    for snapshot in list(ledger.snapshots):
        if not (operation.discards is snapshot or (destroys and case.stack == snapshot.stack)):
            for id in snapshot.copies.keys() & case.before.entries.keys() - cloud.objects.keys():
                yield f"protected: {case.before.entries[id]} is lost, but its snapshot stays"
        elif case.run.status == 0 and (case.reached or not destroys):
            ledger.snapshots.remove(snapshot)
            for id in snapshot.copies.keys() & cloud.objects.keys():
                yield f"left over: {ledger.entries[id]} stays, although its snapshot is deleted"


RULES = [
    a_restore_brings_the_data_back,
    a_restore_that_lacks_a_copy_takes_nothing,
    a_restore_is_refused_only_for_a_reason,
    copies_go_only_with_their_snapshot,
]


def replacements(snapshot, ledger):
    """Neither a root volume nor one whose restore failed can be overwritten, so a restore replaces each.

    It also replaces a random string that has another value by now.
    """
    replaced = {ledger.entries[id].path for id in ledger.cloud.half_restored if id in ledger.entries}
    for path, declared in declarations(snapshot.design).items():
        if declared.type == "OS::Heat::RandomString":
            replaced.add(path)
        for device in declared.properties.get("block_device_mapping_v2", ()):
            if "volume_id" in device and (device["boot_index"] == 0 or device["volume_id"].path in replaced):
                replaced |= {path, device["volume_id"].path}
    return [implied(path, "replace") for path in sorted(filter(None, replaced))]


def overwritten(requests, entries):
    """A restore that fails to overwrite a volume may go on to replace it, as the next one would."""
    sent = (each for each in requests if each.method == "POST" and each.path.endswith("/restore"))
    ids = {each.body["restore"].get("volume_id") for each in sent if each.body}
    return [implied(entries[id].path, "replace") for id in sorted(ids & entries.keys())]
