"""Steps that a team takes: protection, partial updates, earlier revisions, and moves between stacks."""

import json
from itertools import count

import pytest

from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError
from tests.model import steps
from tests.model.declared import declarations
from tests.model.history import STACK
from tests.model.judge.case import Operation
from tests.model.steps import disturb, edited, exists, objects, step
from tests.support.rig import template
from tests.support.samples import volume

_UNDER_PROTECTION = [steps.up, steps.up, steps.roll_back, steps.destroy, steps.through_the_api, steps.forget]


@step(8, objects)
def protect(h):
    """Whatever is tried meanwhile, nothing that is protected is deleted, wiped or let go."""
    path = h.random.choice(
        ["", *(each.path for each in objects(h)), *(each.path.split("/")[0] for each in objects(h))]
    )
    rows = h.state.resources(STACK)
    if h.terminal("protect", STACK, *[path] * bool(path)).status != 0:
        return
    print("protected:", path or "the stack")
    ids = {
        each.id
        for each in objects(h)
        if f"{each.path}/".startswith(f"{path}/" * bool(path))
        and rows[each.path]["resource_status"].endswith("COMPLETE")
    } & {
        row["physical_resource_id"]
        for row in rows.values()
        if "External" not in row["resource_status_reason"]
    }
    seen, h.protected = len(h.sandbox.losses()), True
    for _ in range(h.random.choice([1, 2])):
        offered = [
            each for each in _UNDER_PROTECTION if h.user == "demo" or each is not steps.through_the_api
        ]
        h.random.choice(offered + [steps.resume, steps.cancel] * steps.failed(h))(h)
    lost = [each for each in h.sandbox.losses()[seen:] if each.category in ("object", "disk", "address")]
    h.findings += [
        f"protected: {each} is lost"
        for each in lost
        if each.id in ids or (each.category != "object" and each.ends[0] in ids)
    ]
    h.findings += [
        f"protected: {each} has left the stack"
        for each in ids - {e.id for e in objects(h)}
        if each in h.court.ledger.entries
    ]
    h.protected = False
    if exists(h) and h.terminal("unprotect", STACK, *[path] * bool(path)).status != 0:
        h.findings.append("refused: the protection cannot be lifted")


@step(8, exists)
def up_in_part(h):
    """The repair at the history's end shows that a full update then ends as it would have."""
    design = edited(h, trouble=0)
    paths = sorted({*(path for path in declarations(design) if "*" not in path), *h.state.resources(STACK)})
    chosen = h.random.sample(paths, min(len(paths), h.random.choice([1, 1, 2])))
    words = [f"--{h.random.choice(['target', 'exclude'])}={path}" for path in chosen]
    disturb(h)
    operation = Operation(declarations(design), new_template=True, looks_first=True, partial=bool(words))
    case = h.command("up", *h.write(design), *words, operation=operation)
    changes = [change for plan in case.run.plans for change in plan["changes"]]
    named = {change["resource"] for change in changes if "duplicate" not in change["reason"]}
    for option, _, path in (word.partition("=") for word in words):
        if option == "--exclude" and any(f"{each}/".startswith(f"{path}/") for each in named):
            h.findings.append(f"unnamed: {path} is excluded, and in the plan")


@step(4, exists)
def go_back(h):
    entries = json.loads(h.terminal("history", STACK, "-f", "json").out)
    number = h.random.choice(entries)["revision"]
    shown = h.terminal("template", STACK, "--revision", number)
    if shown.status != 0:
        return
    design = h.revision(json.loads(shown.out)["description"])
    # `--existing` may have given it another note than its template's design has.
    h.hindered, note = "trouble" in design.extra, design.values["note"]
    disturb(h)
    operation = Operation(declarations(design), new_template=True, looks_first=True)
    h.command("up", "--revision", number, f"--parameter=note={note}", operation=operation)


@step(3)
def split_a_stack(h):
    """Wherever the move is cut short, the volume has one owner, and the same command finishes it."""
    folder = h.folder / "split"
    folder.mkdir(exist_ok=True)

    def up(left, right, moved):
        for name, resources in (("left", left), ("right", right)):
            (folder / f"{name}.yaml").write_text(json.dumps(template(resources)))
        stacks = {"left": {"template": "left.yaml"}, "right": {"template": "right.yaml", "moved": moved}}
        (folder / "stacks.yaml").write_text(json.dumps({"stacks": stacks}))
        return h.terminal(
            "up", "--all", "--stacks-file", folder / "stacks.yaml", "--ignore-existing", "--yes"
        )

    def owners(disk):
        rows = ((name, h.state.resources(name)) for name in ("left", "right"))
        return [
            f"{name}:{path}"
            for name, found in rows
            for path, row in found.items()
            if row["physical_resource_id"] == disk
        ]

    up({"data": volume()}, {}, {})
    disk, last, commits, commit = (
        h.state.resources("left")["data"]["physical_resource_id"],
        h.random.randrange(10),
        count(),
        Claim.commit,
    )
    print("a split, killed at commit", last)

    def dying(claim, batch):
        if next(commits) >= last:
            raise StoreError("killed")
        commit(claim, batch)

    split = {}, {"disk": volume()}, {"left:data": "disk"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Claim, "commit", dying)
        first = up(*split)
    between, second = owners(disk), up(*split)
    if first.crash or len(between) != 1 or second.status != 0 or owners(disk) != ["right:disk"]:
        h.findings.append(
            f"taken over: a volume had the owners {between}, then {owners(disk)}: {first.crash}{second.err}"
        )
    if h.terminal("destroy", "--all", "--stacks-file", folder / "stacks.yaml", "--yes").status != 0:
        h.findings.append("no destroy: the stacks that were split")
