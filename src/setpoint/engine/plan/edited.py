"""Stored templates that predate a `move`, `adopt` or `forget`. Applying one would undo that edit."""

from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.records import RootStack, Status, Verb

SNAPSHOT = "snapshot:"
"""The prefix of a snapshot's id where it is used in place of a revision's id."""


def conflicting_edit(root: RootStack, revision_id: str | None, *, rollback: bool = False) -> str | None:
    """Describe an edit that this revision would undo, if any. A rollback never undoes an `adopt`."""
    for edit in root.edits:
        if edit["revision"] == revision_id and not (rollback and edit["command"] == "adopt"):
            done = {"move": f"moved to {edit.get('to')}", "adopt": "adopted", "forget": "forgotten"}
            return f"{edit['path']} was {done[edit['command']]}"
    return None


def require_current(root: RootStack, revision_id: str | None) -> None:
    if edit := conflicting_edit(root, revision_id):
        message = f"The stored template of stack {root.name} is from before {edit}, and would undo that."
        raise InvalidInput(
            Problem(message, suggestion="Update the stack with a template that has the change.")
        )


def require_way_back(root: RootStack) -> None:
    if root.partly_applied:
        message = f"Stack {root.name} cannot be rolled back: an update has left some of its resources out."
        raise InvalidInput(Problem(message, suggestion="Update all of it once without a rollback."))
    if edit := conflicting_edit(root, root.good_revision_id, rollback=True):
        message = f"Stack {root.name} cannot be rolled back: its last good template is from before {edit}."
        raise InvalidInput(Problem(message, suggestion="Update it once without a rollback."))


def require_restorable(root: RootStack, snapshot_id: str) -> None:
    if edit := conflicting_edit(root, SNAPSHOT + snapshot_id):
        message = f"The snapshot is from before {edit}, and restoring it would delete that."
        raise InvalidInput(Problem(message, suggestion="Undo that change first."))


def drop_outdated(root: RootStack) -> None:
    """After a success, forget the edits of all revisions but the current one and the snapshots'."""
    root.edits = [
        edit
        for edit in root.edits
        if edit["revision"] == root.revision_id or edit["revision"].startswith(SNAPSHOT)
    ]


def require_reusable(root: RootStack) -> None:
    """Refuse an update that gives no template, if the stored one means something else without its data."""
    if root.verb in (Verb.ADOPT, Verb.RESTORE) and root.status is not Status.COMPLETE:
        what = "adoption" if root.verb is Verb.ADOPT else "restore"
        message = (
            f"The {what} of stack {root.name} has not finished, so its template would make empty objects."
        )
        raise InvalidInput(Problem(message, suggestion=f"Finish the {what}, or give a template."))
