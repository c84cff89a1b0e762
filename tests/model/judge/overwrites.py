"""Was each change by hand that a command undid named by its plan?"""


def unannounced(case, ledger, edits):
    """`edits` has the value that was set by hand, by id and field. Those that no longer hold are removed."""
    for (id, field), value in list(edits.items()):
        row = case.after.cloud.rows.get(id)
        if row and row[field] == value:
            continue
        del edits[id, field]
        changes = [each for plan in case.run.plans for each in plan["changes"]]
        # Only the command line's plans read the cloud, and a rollback has no plan.
        has_read = (
            case.verb == "up" and all("drift" in plan for plan in case.run.plans) and not case.disturbed
        )
        if (
            row
            and has_read
            and not case.rolled_back
            and not any(_names(each, field, value) for each in changes)
        ):
            yield f"unnamed: {field} of {ledger.entries[id]} was set by hand, and is overwritten"


def _names(change, field, value):
    shown = any(each["property"] == field and each["old"] == value for each in change["differences"])
    # A link that was taken away by hand is made by a resource of its own, or by a new server or port.
    relinks = field == "port_id" and change["action"] in ("create", "replace", "recover")
    return bool(change["overwrites"]) or shown or relinks
