"""Steps in which the history's project is captured, into states that are then thrown away."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.model.history import STACK
from tests.model.judge.case import SETTLED
from tests.support.states import migrated_state

# The last is for a volume that grew in an update which was rolled back.
_REFUSALS = "not certain", "No object", "cannot shrink"


@contextmanager
def _empty_state(h):
    folder = Path(tempfile.mkdtemp(dir=h.folder))
    h.terminal.state, seen = migrated_state(folder), len(h.sandbox.requests)
    try:
        yield folder
    finally:
        h.terminal.state = h.state.path
    if changes := [each for each in h.sandbox.requests[seen:] if each.changes]:
        h.findings.append(f"capture: it sent {changes[0]}")


def _json(h, *words, allowed=()):
    run = h.terminal(*words, "-f", "json")
    if run.crash or (run.status and not any(each in run.err for each in allowed)):
        h.findings.append(f"capture: `{words[0]}` failed: {run.crash or run.err}")
    return None if run.status else json.loads(run.out)


def recover_aside(h):
    """`capture -t` gives no resource another's object, and the plan after it destroys nothing."""
    rows = h.state.resources(STACK)
    is_described = h.stored() == h.design and not (h.touched or h.partly_applied)
    if h.state.status(STACK)["stack_status"] not in SETTLED or not is_described:
        return
    print("$ capture -t, aside")
    with _empty_state(h):
        if not (plan := _json(h, "capture", STACK, *h.write(h.design), "--yes", allowed=_REFUSALS)):
            return
        found = {each["resource_name"]: each["physical_resource_id"] for each in _json(h, "resources", STACK)}
        for path in (each["resource"] for each in plan["changes"]):
            if path in rows and found[path] != rows[path]["physical_resource_id"]:
                h.findings.append(f"capture: {path} is given {found[path]}, which was not its own")
        after = json.loads(
            h.terminal("plan", STACK, *h.write(h.design), "-f", "json").out or '{"changes": []}'
        )
        h.findings += [
            f"capture: the next plan would {each['action']} {each['resource']}: {each['reason']}"
            for each in after["changes"]
            if each["data_loss"] or each["action"] in ("replace", "delete")
        ]


def capture_aside(h):
    """Whatever the history has left in the project, `capture --out` gives a stack with nothing to do."""
    print("$ capture --out, aside")
    with _empty_state(h) as folder:
        if _json(
            h, "capture", "all", "--out", folder, "--ignore-marks", "--yes", allowed=["nothing to capture"]
        ):
            plan = _json(h, "plan", "all", "-t", folder / "all.yaml", "-e", folder / "all.env.yaml") or {}
            drift = [each for each in plan.get("drift", ()) if each["status"] != "broken"]
            if plan.get("changes") or drift:
                h.findings.append(f"capture: the next plan has {plan['changes'] or drift}")
