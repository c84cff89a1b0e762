"""A stack's history in the JSON shape that users rely on, and the template of each revision."""

from typing import TYPE_CHECKING
from urllib.parse import unquote

from setpoint.engine.views.reports import is_abandoned
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.records import RootStack, Status
from setpoint.model.values import Json, timestamp

if TYPE_CHECKING:
    from setpoint.store.store import Store


def history_report(store: "Store", root: RootStack) -> list[dict[str, Json]]:
    """Newest first. What a dead owner left in progress is shown as failed."""
    running = {each.entry.id for each in store.operations.queue(root.key)}
    entries = store.history.entries(root.id)
    running |= {each.entry.id for each in store.operations.queue(root.key)}
    if running and is_abandoned(store, root):
        running.clear()
    return [
        {
            "revision": entry.number,
            "time": timestamp(entry.time),
            "user": entry.user,
            "origin": entry.origin,
            "action": entry.action,
            "status": entry.status
            if entry.id in running
            else entry.status.replace(Status.IN_PROGRESS, Status.FAILED),
            "changes": [{"resource": path, "action": action} for path, action in entry.changes],
            "change_counts": entry.counts,
        }
        for entry in entries
    ]


def stored_template(store: "Store", root: RootStack, number: int | None = None) -> Bundle:
    """The input of one revision, or else what the stack was last given."""
    if number is None:
        if root.revision_id is None:
            raise InvalidInput(f"Stack {root.name} has no template, since its creation was rolled back.")
        return store.revision(root.revision_id)
    entry = next((each for each in store.history.entries(root.id) if each.number == number), None)
    if entry is None:
        advice = f"`setpoint history {root.name}` lists those that it has."
        raise InvalidInput(Problem(f"Stack {root.name} has no revision {number}.", suggestion=advice))
    if not (bundle := store.history.template(entry.revision_id or "")):
        raise InvalidInput(f"The state no longer has a template for revision {number} of stack {root.name}.")
    return bundle


def template_text(bundle: Bundle, name: str | None = None) -> str:
    """The template, or the file whose path ends with `name`. Not an environment: it may hold secrets."""
    if name is None:
        return bundle.files[bundle.template]
    urls = {unquote(url): url for url in bundle.files if url not in bundle.environments}
    matching = [path for path in urls if f"/{path}".endswith(f"/{name.removeprefix('/')}")]
    if len(matching) != 1:
        message = f"{'More than one' if matching else 'None'} of the stored files is named {name!r}."
        raise InvalidInput(
            Problem(message, suggestion=f"There are: {', '.join(_tails(matching or list(urls)))}.")
        )
    return bundle.files[urls[matching[0]]]


def _tails(paths: list[str]) -> list[str]:
    return sorted("/".join(each.partition("?")[0].split("/")[-2:]) for each in paths)


def edits_since(store: "Store", root: RootStack, number: int) -> list[str]:
    """A warning for each move, adoption or forgetting since that revision's template was given."""
    return [
        f"Revision {entry.number} was a {entry.action} of {', '.join(dict(entry.changes[:3]))}, "
        f"which the template of revision {number} may not know of."
        for entry in store.history.entries(root.id)
        if (entry.number or 0) >= number and entry.action in ("move", "adopt", "forget")
    ]
