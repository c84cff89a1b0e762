"""Steps in which the state is lost, or an older copy takes its place, and the history goes on with that."""

import tempfile
from pathlib import Path

from tests.model.captures import capture_aside, recover_aside
from tests.model.history import STACK
from tests.model.judge.case import SETTLED
from tests.model.steps import disturb, just_edited, objects, step
from tests.support.samples import resource, server, volume

LATER = {"volume": volume(), "network": resource("OS::Neutron::Net", name="later"), "server": server()}


def _is_settled(h):
    return h.state.status(STACK)["stack_status"] in SETTLED and not (just_edited(h) or h.misled)


def _new_place(h):
    return Path(tempfile.mkdtemp(dir=h.folder)) / h.state.path.name


@step(3, lambda h: objects(h) and not h.misled)
def lose_the_state(h):
    recover_aside(h)
    capture_aside(h)
    print("the state is lost")
    # Only one key pair can have a name, and one port an address.
    h.touched |= any(each.kind == "keypair" for each in h.court.ledger.of(STACK))
    h.touched |= "Addresses" in h.design.settings
    strays = objects(h)
    h.switch_state(_new_place(h))
    h.court.start_afresh()
    _go_on(h, strays)


@step(2, lambda h: _is_settled(h) and not h.drifted and "later" not in h.design.extra)
def go_back_to_an_older_state(h):
    h.state.copy_to(older := _new_place(h))
    design = h.stored().copy()
    kind = h.random.choice(sorted(LATER.keys() - ({"server"} if h.user != "demo" else set())))
    design.extra["later"] = h.design.extra["later"] = LATER[kind]
    case = h.up_regardless(design)
    changed = [each["resource"] for plan in case.run.plans for each in plan["changes"]]
    if case.reached and changed == ["later"] and case.operation.looks_first:
        print("the state is put back to before that")
        strays = [each for each in objects(h) if each.path == "later"]
        h.switch_state(older)
        h.court.disown(strays)
        _go_on(h, strays)


def _go_on(h, strays):
    """`up` stops. The user adopts the volumes that are free, or not, and makes the rest anew."""
    if not h.up(h.design).stopped:
        return
    cloud, adopts = h.court.ledger.cloud, h.random.random() < 0.5
    for entry in strays if adopts else ():
        if entry.kind == "volume" and cloud.rows[entry.id]["status"] == "available":
            entry.edited = h.command("adopt", entry.path, entry.id, *h.write(h.design)).run.status == 0
    if not adopts or h.up(h.design).stopped:
        disturb(h)
        h.up(h.design, "--ignore-existing")
