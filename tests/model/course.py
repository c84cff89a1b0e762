"""The course of a history: random steps, a repair that must reach the template, and a destroy."""

import re

from tests.model import from_heat, hand, lost_states, nested, snapshots, steps, team  # noqa: F401 - Steps.
from tests.model.captures import capture_aside, recover_aside
from tests.model.features import FEATURES
from tests.model.history import STACK
from tests.model.judge.ledger import HAND


def play(h):
    """Yields after each step, so that the caller can look at the findings."""
    h.draw_design()
    offered = sorted(steps.STEPS, key=lambda each: each[0].__name__)  # Whatever the order of imports.
    for number in range(h.random.randint(3, 6)):
        functions, weights = zip(*((function, weight(h)) for function, weight in offered), strict=True)
        (h.random.choices(functions, weights)[0] if number else steps.up)(h)
        yield
    if snapshots.restorable(h) and h.random.random() < 0.7:  # Few histories are long enough to draw one.
        snapshots.restore_a_snapshot(h)
        yield
        if steps.failed(h):
            h.random.choice([steps.resume, snapshots.restore_a_snapshot])(h)
            yield
    print("the repair")
    repair(h)
    yield
    if h.captures and not h.misled:
        recover_aside(h)
        capture_aside(h)
        yield
    print("the end")
    tear_down(h)
    yield


def repair(h):
    case = _insisting(h, lambda: h.up_regardless(h.design, converge=True))
    if not case.reached and _lift_policies(h):
        case = _insisting(h, lambda: h.up_regardless(h.design, converge=True))
    if case.reached:
        in_error = any(not h.court.ledger.cloud.is_sound(each.id) for each in steps.objects(h))
        if not (in_error or h.misled) and h.random.random() < 0.3 and (run := h.look("drift")).status != 0:
            h.findings.append(f"drift: just after a repair: {run.out}{run.err}")
    elif not (h.misled or _rightly_refused(h, case)):
        h.findings.append(
            f"no repair: the stack is {case.after.status}, and the exit status {case.run.status}"
        )


def tear_down(h):
    if not h.state.exists(STACK):
        return
    destroy = h.destroy_as_administrator if h.random.random() < 0.15 else h.destroy
    case = _insisting(h, destroy)
    if not case.reached and not case.run.plans:
        # A plan is blocked for the sake of what is retained, until the user lets go of what it would go with.
        _forget(
            h,
            {each.path for each in steps.objects(h) if each.kind in ("server", "network")}
            | _retained_on_networks(h),
        )
        case = _insisting(h, destroy)
    if not (case.reached or h.misled):
        h.findings.append(
            f"no destroy: the stack is {case.after.status}, and the exit status {case.run.status}"
        )


def _lift_policies(h):
    """What is retained may block its successor, and a broken server cannot be copied."""
    policies, h.design.policies = h.design.policies, {}
    print("policies lifted:", policies)
    servers = [each for each in steps.objects(h) if each.kind == "server" and any(each.policies)]
    stuck = (
        each for each in servers if "Retain" in each.policies or not h.court.ledger.cloud.is_sound(each.id)
    )
    _forget(h, {each.path for each in stuck} | (held := _retained_on_networks(h)))
    return any(policies.values()) or bool(servers or held)


def _retained_on_networks(h):
    return {
        each.path
        for each in steps.objects(h)
        if each.kind in ("port", "subnet") and "Retain" in each.policies
    }


def _forget(h, paths):
    for path in sorted(paths):
        entries = [each for each in steps.objects(h) if each.path == path]
        if h.command("forget", path).run.status == 0:
            for entry in entries:
                entry.kept = "forgotten"


def _rightly_refused(h, case):
    """Some designs cannot follow others: a volume does not shrink, and what is retained may be in the way."""
    shrinks = any(
        case.before.cloud.rows.get(each.id, {}).get("size", 0) > declared.properties["size"]
        for each in steps.objects(h)
        if each.kind == "volume" and (declared := case.operation.declared.get(each.path))
    )
    contested = any(FEATURES[name].may_be_blocked for name in h.design.settings)
    kept = (each.kind for each in h.court.ledger.entries.values() if each.kept)
    if "subnet" in kept and "overlaps with another subnet" in case.run.err:
        return True  # A restore has declared again a subnet that was forgotten, and is still in use.
    return not case.run.plans and (
        shrinks or (contested and re.search("blocked|already managed|with this external_id", case.run.err))
    )


def _insisting(h, command):
    """After a failure, the user clears away what is not the stack's and tries again."""
    case = command()
    for _ in range(3):
        if case.reached or not _clear_the_way(h, case):
            break
        case = command()
    return case


def _clear_the_way(h, case):
    ledger, cleared = h.court.ledger, []
    foreign = [e for e in ledger.entries.values() if e.id not in h.seeded and (e.kept or e.owner == HAND)]
    foreign += [each for each in ledger.entries.values() if each.kind == "snapshot"]
    ids = {each.id for each in foreign}
    # Nova detaches nothing from a server in ERROR, so a plan that needs its volume is blocked.
    holding = set(re.findall(r"It needs volume \S+ which (\S+) has", case.run.out + case.run.err))
    foreign += [
        each for each in steps.objects(h) if each.path in holding and not ledger.cloud.is_sound(each.id)
    ]
    for each in ledger.makers:
        if each.kind == "volume_attachment" and ids.intersection(each.ends):
            path = "{}/{}/os-volume_attachments/{}".format(hand.PATHS["server"], *each.ends)
            cleared += [each] * (h.hand.send("DELETE", path) is not None)
    for kind in hand.PATHS:
        for entry in (each for each in foreign if each.kind == kind != "volume"):
            cleared += [str(entry)] * (h.hand.delete(kind, entry.id) is not None)
    for id in ledger.cloud.half_restored:  # As an administrator would.
        h.sandbox.set_fields(id, status="available")
        cleared.append(f"the status of {id}")
    print("cleared by hand:", cleared)
    if cleared:
        h.touched = h.drifted = True
    return cleared
