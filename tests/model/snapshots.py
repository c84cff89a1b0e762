"""Steps that take, delete and restore a stack's snapshots, which only the API can."""

import json

from tests.model import rest, secrets
from tests.model.declared import declarations
from tests.model.history import STACK
from tests.model.judge import snapshots
from tests.model.judge.case import Operation
from tests.model.steps import disturb, exists, failed, just_edited, objects, step

COPIES = {"backup": "/volume/v3/backups", "image": "/image/v2/images"}


def taken(h):
    return h.court.ledger.snapshots if exists(h) else []


def restorable(h):
    return [each for each in taken(h) if each.complete]


def _has_disks(h):
    return h.user == "demo" and any(each.kind in ("server", "volume") for each in objects(h))


def _disturb(h, chance, *transitions):
    disturb(h, bursts=False)
    if h.random.random() < chance:
        h.sandbox.fail_next(doomed := h.random.choice(transitions))
        print("doomed:", doomed)


@step(lambda h: 3 if taken(h) or failed(h) else 16, _has_disks)
def take_a_snapshot(h):
    with rest.serving(h) as api:
        _disturb(h, 0.1, "backup.create", "server.snapshot")
        take(h, api)


def take(h, api):
    print("$ POST", url := f"{api.url(STACK)}/snapshots")
    case = h.judged(STACK, "snapshot", lambda: api.change(STACK, "POST", url, {}, None))
    if case.run.out:
        design = h.stored().copy()  # `--existing` may have changed this parameter since.
        design.values["note"] = api.send("GET", api.url(STACK)).json()["stack"]["parameters"]["note"]
        snapshot = snapshots.record(case, h.court.ledger, json.loads(case.run.out)["id"], design)
        h.findings += snapshots.a_complete_snapshot_has_every_disk(snapshot, case.after.cloud)
        h.search(api.seen_by_reader(STACK, ["/snapshots"]), [secrets.HIDDEN])


@step(lambda h: 60 if just_edited(h) else 25, restorable)
def restore_a_snapshot(h):
    snapshot = h.random.choice(restorable(h))
    if h.random.random() < 0.12:
        _delete_a_copy(h, snapshot)
    operation = Operation(declarations(snapshot.design), restores=snapshot)
    plan = what_a_restore_needs(h, snapshot)
    with rest.serving(h) as api:
        _disturb(
            h, 0.35, "backup.restore", "backup.restore", "server.rebuild", "volume.attach", "volume.detach"
        )
        h.hindered = "trouble" in snapshot.design.extra
        print("$ POST", url := f"{api.url(STACK)}/snapshots/{snapshot.id}/restore")
        case = h.judged(STACK, "up", lambda: api.change(STACK, "POST", url, None, plan), operation)
    if case.run.plans:
        h.design = snapshot.design.copy()
        if h.design.extra.pop("trouble", None):
            h.design.values["secret"] = secrets.VALUES[0]


def _delete_a_copy(h, snapshot):
    ledger = h.court.ledger
    copies = (ledger.entries[id] for id in snapshot.copies if id in ledger.entries)
    if copy := min(copies, key=lambda each: each.kind, default=None):
        print("by hand: delete", copy)
        h.hand.send("DELETE", f"{COPIES[copy.kind]}/{copy.id}")


def what_a_restore_needs(h, snapshot):
    """What an update to the snapshot's template would do, and what it takes to overwrite each saved disk."""
    shown = json.loads(
        h.terminal("plan", STACK, *h.write(snapshot.design), "--no-refresh", "-f", "json").out or "{}"
    )
    changes = [*shown.get("changes", ()), *(rest.implied(path, "update") for path in snapshot.disks)]
    changes += snapshots.replacements(snapshot, h.court.ledger)
    return {"changes": changes, "rolls": shown.get("rolls", [])}


@step(8, taken)
def delete_a_snapshot(h):
    snapshot = h.random.choice(taken(h))
    snapshot.complete = False
    with rest.serving(h) as api:
        disturb(h, bursts=False)
        print("$ DELETE", url := f"{api.url(STACK)}/snapshots/{snapshot.id}")

        def act():
            run = api.change(STACK, "DELETE", url, None, None)
            run.status = run.status if run.status == 2 else int(api.send("GET", url).status_code != 404)
            return run

        h.judged(STACK, "discard", act, Operation(declarations(h.stored()), discards=snapshot))
