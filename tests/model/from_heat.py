"""Steps in which the stack comes from Heat, and an administrator's repairs. None may change the cloud.

Heat is given the stack as the history has made it: as rows of its database for a takeover, and through a
service on a copy of the state for an import. The stack is then forgotten here, and comes back.
"""

import contextlib
import json
import tempfile
from pathlib import Path

from structlog.testing import capture_logs

from setpoint.engine.state.tree import Tree
from tests.model.history import STACK
from tests.model.judge.case import SETTLED
from tests.model.judge.cloud import Cloud
from tests.model.steps import disturb, exists, objects, step
from tests.support.api import api_in_thread, sandbox_client
from tests.support.commits import dying_after
from tests.support.heat_database import HeatDatabase

_ONLY_HERE = {"move", "adopt", "forget", "restore"}
"""What Heat cannot have done to a stack in the same way."""


class _Broken(Exception):
    """A finding after which the step cannot go on."""


def _root(h):
    return h.state.store.roots(name=STACK)[-1]


def _tree(h):
    return Tree(h.state.store.read_stack(_root(h)))


def _could_be_heats(h):
    if h.user != "demo" or h.touched or h.misled or h.partly_applied or h.court.ledger.snapshots:
        return False
    if h.state.status(STACK)["stack_status"] not in (*SETTLED, "ADOPT_COMPLETE") or not objects(h):
        return False
    tree = _tree(h)
    return not (
        any(each.own for each in tree.nested.values())
        or any(each.action in _ONLY_HERE for each in h.state.store.history.entries(tree.root.id))
        or h.state.store.operations.queue(tree.root.key)
    )


def _may_have_duplicates(h):
    """Forgetting a stack leaves all its objects, those of lost creates too, so its plan would differ."""
    return bool(_tree(h).unconfirmed_creates)


def _standing(h):
    """What none of these commands may change: each object with its policy, and what is protected."""
    if not exists(h):
        return None
    tree, ids = _tree(h), h.court.ledger.entries
    instances = {
        path: (each.deletion_policy, each.external, each.physical_id in ids and each.physical_id)
        for path, each in tree.walk(tree.root.id)
    }
    return instances, tree.root.protected


def _plan(h):
    run = h.terminal("plan", STACK, *h.write(h.design), "-f", "json")
    changes = json.loads(run.out or "{}").get("changes", ())
    return run.status, sorted((each["resource"], each["action"], bool(each["data_loss"])) for each in changes)


def _require(condition, finding):
    if not condition:
        raise _Broken(finding)


@contextlib.contextmanager
def _changing_nothing(h):
    """Gives the stack's standing, which it must have again at the end, with the same plan."""
    cloud, seen, standing, plan = Cloud(h.sandbox), len(h.sandbox.requests), _standing(h), _plan(h)
    try:
        yield standing
        _require(_standing(h) == standing, f"handover: the stack was {standing}, and is {_standing(h)}")
        now = plan if h.misled else _plan(h)
        _require(now == plan, f"handover: the plan was {plan}, and is {now}")
    except _Broken as finding:
        h.findings.append(str(finding))
    # A trust is the only thing that may be made or deleted.
    sent = [each for each in h.sandbox.requests[seen:] if each.changes and "OS-TRUST" not in each.path]
    if sent or Cloud(h.sandbox).holdings != cloud.holdings:
        h.findings.append(f"handover: the cloud was changed: {sent}")
    h.search([("events", str(h.state.events(STACK))), *h.state.raw()])


def _run(h, command, *words):
    print("$", *(each for each in words if not isinstance(each, Path)))
    run = command(*words)
    h.search([("output", run.out + run.err)])
    _require(not run.crash, f"crash: {run.crash}")
    return run


def _insist(h, command, *words, before, after):
    """Run a command into faults or a kill. The stack stands as before or after, and a repeat succeeds."""
    seen, commits = len(h.sandbox.requests), h.random.choice([0, 1, 1, 2, 2, 3, 4, 99, 99])
    disturb(h, kills=False)
    with dying_after(commits, h.state.path) as death:
        run = _run(h, command, *words)
    faults = {each.fault for each in h.sandbox.requests[seen:]} - {""}
    h.calm_down()
    h.misled |= "false_404" in faults
    print("  exit", f"by a kill after {commits} commits" if death.has_struck else run.status)
    if run.status != 0:
        _require(death.has_struck or faults, f"not carried out: {run.out}{run.err}")
        _require(_standing(h) in (before, after), f"handover: a failure has left {_standing(h)}")
        if after or exists(h):  # There is no forgetting what is forgotten.
            run = _run(h, command, *words)
    _require(run.status == 0 or not (after or exists(h)), f"not carried out: {run.out}{run.err}")
    _require(_standing(h) == after, f"false success: the stack is {_standing(h)}, not {after}")


def _forget(h, standing):
    _insist(h, h.terminal.as_administrator, "stacks", "forget", STACK, "--yes", before=standing, after=None)
    h.court.end_operations()


@contextlib.contextmanager
def _protected(h):
    """Gives the stack's standing with a path protected."""
    path = h.random.choice([[], [h.random.choice(objects(h)).path]])
    _require(_run(h, h.terminal, "protect", STACK, *path).status == 0, "refused: protect")
    yield _standing(h)
    _require(_run(h, h.terminal, "unprotect", STACK, *path).status == 0, "refused: unprotect")


@step(5, _could_be_heats)
def take_over(h):
    """And again, once Heat has changed it. A protected stack is not forgotten."""
    if _may_have_duplicates(h):
        return
    heat, admin = HeatDatabase(Path(tempfile.mkdtemp(dir=h.folder)), h.sandbox), h.terminal.as_administrator
    words = "takeover", "--heat-config", heat.config, "--yes"
    with contextlib.closing(heat.connection), _changing_nothing(h) as standing:
        stack = heat.copy_of(h.state.store, _root(h))
        _forget(h, standing)
        _insist(h, admin, *words, before=None, after=standing)
        if h.random.random() < 0.6:
            with _protected(h) as protected:
                refused = _run(h, admin, "stacks", "forget", STACK, "--yes").status
                _require(refused, "protected: the stack was forgotten")
                heat.check(stack)
                _insist(h, admin, *words, before=protected, after=protected)


@step(3, _could_be_heats)
def import_and_release(h):
    """The import may be repeated, and protection outlasts the release."""
    if _may_have_duplicates(h):
        return
    folder, config = Path(tempfile.mkdtemp(dir=h.folder)), h.terminal.config
    h.state.copy_as_another(folder / "state.db")
    words = "import", STACK, "--from-heat", STACK, "--yes"
    with (
        capture_logs(),
        api_in_thread(h.sandbox, folder, enable_stack_abandon=True) as address,
        _changing_nothing(h) as standing,
        contextlib.ExitStack() as cleanup,
    ):
        _forget(h, standing)
        heat = sandbox_client(address, h.sandbox)
        h.terminal.config = config | {"orchestration_endpoint_override": heat.url}
        cleanup.callback(setattr, h.terminal, "config", config)
        for before in [None, standing][: h.random.choice([1, 2])]:
            _insist(h, h.terminal, *words, before=before, after=standing)
        with _protected(h) as protected:
            _insist(h, h.terminal, "import", STACK, "--release", "--yes", before=protected, after=protected)
        _require(STACK not in heat.names(), "false success: Heat still has the stack")
        _require(not _tree(h).root.imported_from, "false success: the stack is not released")


@step(2, lambda h: h.user == "demo" and exists(h) and not h.state.store.operations.queue(_root(h).key))
def retrust(h):
    store, root = h.state.store, _root(h)
    store.site.set("trustee", root.region, h.sandbox.user_id("service"))  # As the service does on its start.
    old = store.operations.trust(root.id)

    def as_member(*words):
        return h.terminal.as_administrator(*words, user="demo")

    with _changing_nothing(h) as standing:
        _insist(h, as_member, "stacks", "retrust", STACK, "--yes", before=standing, after=standing)
        new, trusts = store.operations.trust(root.id), h.sandbox.rows()
        is_there = any(kind == "trust" and row["id"] == new["trust_id"] for kind, row in trusts)
        _require(new != old and is_there, "false success: the stack has no new trust")
