"""Is the cloud as the command says that it is?"""

from fnmatch import fnmatchcase

from tests.model.declared import FIELDS, KINDS
from tests.model.judge.case import SETTLED
from tests.model.judge.cloud import COPIES
from tests.model.judge.ledger import outermost

_GROUPS = ("OS::Heat::ResourceGroup", "OS::Heat::AutoScalingGroup")


def the_command_ends_in_order(case, ledger):
    if case.run.crash:
        yield f"crash: {case.run.crash}"
    statuses = {case.stack: case.after.status} | {p: r["resource_status"] for p, r in case.after.rows.items()}
    for path, status in statuses.items():
        if "IN_PROGRESS" in status:
            yield f"unfinished: {path} is left {status}"
        elif case.reached and not status.endswith("_COMPLETE"):
            yield f"false success: {path} is {status}"
    if case.run.status == 2 and case.after.cloud.holdings != case.before.cloud.holdings:
        yield "refused: the command changed the cloud although it was refused"


def an_accepted_plan_is_carried_out(case, ledger):
    if case.disturbed or case.obstructed or not case.run.plans:
        return
    if case.verb in ("up", "destroy") and case.run.status != 0 and not case.hindered:
        yield f"not carried out: nothing was in the way, and the stack is {case.after.status}"
    if case.after.status == "ROLLBACK_FAILED" and case.verb in ("up", "cancel"):
        yield "not carried out: the rollback failed"


def success_means_the_template(case, ledger):
    operation, rows, cloud = case.operation, case.after.rows, case.after.cloud
    if not case.reached or operation.declared is None:
        return
    exact = operation.converge or not case.drifted
    for path, row in rows.items():
        if row["replaces"] or not any(fnmatchcase(path, each) for each in operation.declared):
            yield f"false success: the stack still has an instance of {path} that is not declared"
    for pattern, declared in operation.declared.items():
        paths = [path for path in rows if fnmatchcase(path, pattern)]
        if not paths:
            yield f"false success: the stack has no {pattern}"
        for path in paths if declared.type in KINDS and not declared.external_id else ():
            if exact or (case.verb == "up" and operation.changes(path, "create")):
                yield from _differences(path, declared, rows[path]["physical_resource_id"], ledger)
    wanted = {each: path for path, each in ledger.links(operation.declared, rows)}
    for each, path in wanted.items():
        if exact and each not in cloud.holdings:
            yield f"false success: the {each.kind} that {path} declares is not there"
    for each, paths in ledger.declarers.items():
        ends = [outermost(ledger.entries, ledger.entries[id]) for id in each.ends if id in ledger.entries]
        ours = ledger.makers.get(each) == case.stack and not any(end.kept for end in ends)
        if ours and each not in wanted:
            yield f"false success: the {each.kind} that {min(paths)} no longer declares is still there"


def _differences(path, declared, id, ledger):
    kind, id, cloud = KINDS[declared.type], id.rpartition("/")[2], ledger.cloud
    if id not in cloud.objects or (kind in ("server", "volume") and not cloud.is_sound(id)):
        yield f"false success: {path} is absent or broken"
        return
    for name, read in FIELDS.get(kind, {}).items():
        if name not in declared.properties:
            continue
        if name == "image" and cloud.source_of(id) in ledger.saved_images:
            found = ledger.saved_images[cloud.source_of(id)]
        else:
            found = read(cloud.rows[id], cloud)
        if found != declared.properties[name]:
            yield f"false success: {name} of {path} is {found!r}, not {declared.properties[name]!r}"


def success_leaves_nothing_over(case, ledger):
    if not case.reached:
        return
    late = any(each.fault == "land_later" for each in case.requests)
    for entry in ledger.of(case.stack):
        whole = outermost(ledger.entries, entry)
        # A server that was deleted by hand leaves its ports, until something looks at it.
        unseen = entry.serves in case.after.rows and case.drifted and not case.operation.converge
        if whole is entry and not (unseen or entry.listed or entry.kept or entry.kind in COPIES or late):
            yield f"left over: {entry} is neither in the stack nor meant to stay"
    for each, maker in ledger.makers.items():
        ours = case.operation.declared is None and maker == case.stack and each.category == "grant"
        if ours and not any(ledger.entries[id].kept for id in each.ends):
            yield f"left over: the destroyed stack's grant {each.ends}"


def a_rollback_gives_back_what_there_was(case, ledger):
    began_sound = case.before.status in SETTLED and not case.drifted
    if not (
        case.verb == "up" and case.rolled_back and began_sound and case.after.status.endswith("COMPLETE")
    ):
        return
    cloud = case.after.cloud
    for each in case.before.makers.keys() - cloud.holdings:
        if each in ledger.declarers and all(
            id in cloud.objects for id in each.ends if id in case.before.entries
        ):
            yield f"rollback: the {each.kind} of {min(ledger.declarers[each])} is not restored"
    for entry in case.before.entries.values():
        now = ledger.entries.get(entry.id)
        if now and entry.owner == case.stack and entry.listed and not (now.listed or now.kept):
            yield f"rollback: {entry} is no longer in the stack"


def members_of(rows):
    """For each group, the physical id of all that is in it, by path."""
    groups = (path for path, row in rows.items() if row["resource_type"] in _GROUPS)
    return {
        group: {
            path: row["physical_resource_id"] for path, row in rows.items() if path.startswith(f"{group}/")
        }
        for group in groups
    }


def a_rollback_gives_a_group_its_members_back(case, ledger):
    """Only a member that a roll has retired may have another in its place."""
    operation = case.operation
    went_back = case.verb == "up" or case.stored != operation.declared
    if not (operation.members and case.rolled_back and went_back and case.after.status.endswith("COMPLETE")):
        return
    if case.drifted:
        return
    now = members_of(case.after.rows)
    for group, before in operation.members.items():
        after = now.get(group, {})
        retired = {
            _member(group, path)
            for path, id in before.items()
            if operation.rolls(path) and id != after.get(path) and not _is_there(id, case)
        }
        for path, id in before.items():
            if after.get(path) != id and (_is_there(id, case) or _member(group, path) not in retired):
                yield f"rollback: {path} was {id}, and is now {after.get(path, 'not in its group')}"
        if len(after) != len(before):
            yield f"rollback: {group} had {sorted(before)}, and now has {sorted(after)}"


def _member(group, path):
    return path.removeprefix(f"{group}/").partition("/")[0]


def _is_there(id, case):
    return (id or "").rpartition("/")[2] in case.after.cloud.objects


def a_failed_successor_gives_back_its_ports(case, ledger):
    if case.disturbed or case.drifted or case.verb != "up" or not case.after.status.endswith("FAILED"):
        return
    cloud = case.after.cloud
    for each in case.lost:
        if (
            each.kind == "port_attachment"
            and each in case.before.makers
            and all(map(cloud.is_sound, each.ends))
        ):
            server, port = (ledger.entries[id] for id in each.ends)
            row = case.after.rows.get(server.path, {})
            has_successor = row.get("resource_status") == "CREATE_FAILED"
            if has_successor and not cloud.is_sound(cloud.rows[port.id]["device_id"]):
                yield f"cut off: {server} is left without {port}, although its successor failed"


RULES = [
    the_command_ends_in_order,
    an_accepted_plan_is_carried_out,
    success_means_the_template,
    success_leaves_nothing_over,
    a_rollback_gives_back_what_there_was,
    a_rollback_gives_a_group_its_members_back,
    a_failed_successor_gives_back_its_ports,
]
