"""What can happen next in a history. A step joins with `@step`, and is drawn in proportion to its weight."""

import json
import shutil

from tests.model import hand, rest, secrets
from tests.model.declared import KINDS, declarations
from tests.model.design import TROUBLES
from tests.model.history import STACK
from tests.model.judge.case import Operation
from tests.model.judge.ledger import HAND
from tests.support.samples import volume

STEPS = []
FAULTS = ["throttle", "error_before", "error_after", "drop_before", "drop_after", "expire_token", "lag"]
OUTAGES = [0, 413, 429, 500, 502, 503]
COLLECTIONS = [("network", "/ports"), ("volume", "/volumes"), ("compute", "/servers")]
TRANSITIONS = ["server.create", "server.resize", "volume.create"]


def step(weight, when=lambda h: True):
    """`weight` may be a function of the history."""

    def register(function):
        STEPS.append((function, lambda h: (weight(h) if callable(weight) else weight) if when(h) else 0))
        return function

    return register


def exists(h):
    return h.state.exists(STACK)


def failed(h):
    return exists(h) and h.state.status(STACK)["stack_status"].endswith("FAILED")


def objects(h):
    """The stack's own, in an order that does not depend on their ids."""
    return sorted((e for e in h.court.ledger.of(STACK) if e.listed), key=lambda e: e.path)


def placed(h):
    """The paths that both the stack and the design have, each with its name in its feature."""
    rows = h.state.resources(STACK)
    return [(path, name) for path, (_, name) in h.design.places().items() if path in rows]


def just_edited(h):
    return any(entry.edited for entry in objects(h))


def edited(h, trouble=0.2):
    """The design after a few edits, perhaps with a resource that cannot be made."""
    for _ in range(h.random.choice([1, 1, 2, 3]) if exists(h) else 0):
        print("edit:", h.design.edit(h.random))
    design = h.design.copy()
    if h.random.random() < trouble:
        cause = h.random.choice(sorted(TROUBLES.keys() - ({"server fails"} if h.user != "demo" else set())))
        print("trouble:", cause)
        design.extra["trouble"], h.hindered = TROUBLES[cause], True
        if cause == "secret is refused":
            design.values["secret"] = h.random.choice(secrets.TOO_LONG)
    return design


def disturb(h, *, kills=True, bursts=True):
    """A burst of faults takes seconds with a service, which waits as long as it would in earnest."""
    random, sandbox, dice = h.random, h.sandbox, h.random.random()
    if dice < 0.12:
        count = random.choice([1, 1, 8]) if kills and bursts else 1
        print(sandbox.inject(random.choice(FAULTS), skip=random.randrange(20), count=count))
    elif dice < 0.16:
        service, path = random.choice(COLLECTIONS)
        print(sandbox.inject("land_later", service, "POST", path))
    elif dice < 0.22:
        sandbox.fail_next(doomed := random.choice(TRANSITIONS))
        print("doomed:", doomed)
    elif dice < 0.27:
        print(sandbox.inject("gateway_404", skip=random.randrange(12), count=random.choice([1, 3, 1000])))
    elif dice < 0.31 and objects(h):
        path = f"*/{random.choice(objects(h)).id}"
        print(sandbox.inject("false_404", None, "GET", path, count=random.choice([1, 1000])))
    elif 0.31 <= dice < 0.43 and kills and bursts:
        # It begins at a change, so in the operation, which it must not stop.
        method, status = random.choice(["POST", "POST", "PUT", "DELETE"]), random.choice(OUTAGES)
        print(sandbox.inject("outage", None, method, skip=random.randrange(4), status=status, seconds=0.2))
    if kills and random.random() < 0.2:
        h.terminal.kill_after = random.randrange(random.choice([3, 12]))
        print("kill after", h.terminal.kill_after)


def rollback(h):
    return ["--rollback"] if h.random.random() < (0.6 if h.hindered else 0.2) else []


@step(30)
def up(h):
    design, replace = edited(h), ()
    if h.random.random() < 0.12:
        declared = declarations(design)
        paths = [each.path for each in objects(h) if each.path in declared]
        replace = h.random.sample(paths, min(1, len(paths)))
    disturb(h)
    h.up_regardless(
        design, *rollback(h), converge=h.random.random() < (0.5 if h.drifted else 0.1), replace=replace
    )


@step(lambda h: 25 if just_edited(h) else 8, exists)
def roll_back(h):
    h.up(edited(h, trouble=1), "--rollback")


@step(lambda h: 25 if just_edited(h) else 5, exists)
def up_existing(h):
    design, converge = h.stored().copy(), h.random.random() < 0.4
    design.values["note"] = note = h.random.choice("abc")
    h.hindered = "trouble" in design.extra
    disturb(h)
    words = ["--existing", f"--parameter=note={note}", *["--converge"] * converge, *rollback(h)]
    h.command("up", *words, operation=Operation(declarations(design), converge=converge, looks_first=True))


@step(4)
def saved_plan(h):
    design, file = edited(h), h.folder / "saved.plan"
    hindered = h.hindered
    if h.look("plan", *h.write(design), "--out", file).status == 0:
        h.search([("the saved plan", file.read_text())])
        if h.random.random() < 0.3 and objects(h):
            by_hand(h)
        disturb(h)
        h.hindered = hindered
        h.command("up", "--plan", file, operation=Operation(declarations(design), new_template=True))


@step(2, lambda h: any(each.kind == "server" for each in objects(h)))
def replace_at_quota(h):
    servers = [each.path for each in objects(h) if each.kind == "server"]
    print("no quota is left for servers")
    h.sandbox.set_quota("compute.instances", len(h.sandbox.inventory(h.user)["server"]), h.user)
    h.hindered = True
    h.up(h.design, *rollback(h), replace=[path for path in servers[:1] if path in declarations(h.design)])
    h.sandbox.set_quota("compute.instances", -1, h.user)


@step(3, exists)
def destroy(h):
    disturb(h)
    h.destroy()


@step(12, failed)
def resume(h):
    disturb(h)
    h.command("resume")


@step(10, lambda h: failed(h) and not just_edited(h) and h.stored().settings)
def try_again(h):
    h.hindered = "trouble" in (design := h.stored()).extra
    h.up(design, "--rollback")


@step(10, failed)
def cancel(h):
    disturb(h)
    h.command("cancel", *["--rollback"] * (h.random.random() < 0.8))


@step(5, placed)
def move(h):
    if unnested(h) and h.random.random() < 0.5:
        move_into_a_new_stack(h)
    else:
        rename(h)


def unnested(h):
    """The features that have resources at the top, and no nested stack yet."""
    places, rows = h.design.places(), h.state.resources(STACK)
    features = {places[path][0] for path, _ in placed(h)} - h.design.nested
    return sorted(each for each in features if f"{each.lower()}_" not in rows)


def move_into_a_new_stack(h):
    """The first move needs the template. What is left behind, the next update makes again inside."""
    feature, places = h.random.choice(unnested(h)), h.design.places()
    paths = [path for path, _ in placed(h) if places[path][0] == feature]
    h.random.shuffle(paths)
    design = h.design.copy()
    design.nested.add(feature)
    for path in paths[: h.random.choice([1, None, None])]:
        new_path = f"{feature.lower()}_/{path}"
        words = h.write(design) if h.design is not design or h.random.random() < 0.5 else []
        if h.command("move", path, new_path, *words).run.status != 0:
            return
        h.design = design
        note_move(h, path, new_path)


def rename(h):
    path, name = h.random.choice(placed(h))
    h.design.renamed ^= {name}
    new_path = next(each for each, (_, other) in h.design.places().items() if other == name)
    if h.command("move", path, new_path).run.status != 0:
        h.design.renamed ^= {name}
        return
    note_move(h, path, new_path)


def note_move(h, path, new_path):
    for entry in objects(h):
        entry.edited |= f"{entry.path}/".startswith(f"{new_path}/")
    for paths in h.court.ledger.declarers.values():
        paths.update([new_path] * (path in paths))


@step(3, objects)
def forget(h):
    entries = objects(h)
    if not (choices := [each for each in placed(h) if any(entry.path == each[0] for entry in entries)]):
        return
    path, name = h.random.choice(choices)
    if h.command("forget", path).run.status == 0:
        h.design.dropped.add(name)
        for entry in entries:
            entry.kept = "forgotten" if entry.path == path else entry.kept
        # Its token is forgotten too, so the object of a create that landed late is no longer sought.
        kinds = {each.kind for each in entries if each.path == path}
        for late in (each for each in h.court.ledger.of(STACK) if not each.path and each.kind in kinds):
            late.kept = "forgotten" if h.has_late_create and not late.whole else late.kept


@step(3, lambda h: exists(h) and "adopted" not in h.design.extra)
def adopt(h):
    id = h.neighbour()["theirs"] if h.random.random() < 0.3 else h.hand.volume()
    design = h.design.copy()
    design.extra["adopted"] = volume()
    if h.command("adopt", "adopted", id, *h.write(design)).run.status == 0:
        h.design, h.court.ledger.entries[id].edited = design, True


@step(20, lambda h: any(path.endswith("grow") for path in h.state.resources(STACK)))
def scale(h):
    policies = [path for path, row in h.state.resources(STACK).items() if "Policy" in row["resource_type"]]
    disturb(h)
    h.command("signal", h.random.choice(sorted(policies)))


@step(12, objects)
def by_hand(h):
    options = [(e, change) for e in objects(h) for kinds, change in hand.CHANGES if e.kind in kinds]
    if options := [(e, change) for e, change in options if h.court.ledger.cloud.is_sound(e.id)]:
        entry, change = h.random.choice(options)
        print("by hand:", change.__name__, entry)
        change(h.hand, entry)
        h.court.ledger.take_stock(HAND)
        h.touched = h.drifted = True


@step(2, exists)
def drift(h):
    disturb(h, kills=False)
    h.look("drift", *h.random.choice([[], ["-f", "json"]]))


@step(2)
def misspell_a_parameter(h):
    design, (right, wrong) = h.design.copy(), h.random.choice([("secret", "secert"), ("note", "ntoe")])
    design.values[wrong] = design.values.pop(right)
    if h.look("plan", *h.write(design), *h.random.choice([[], ["--parameter=enabled=true"]])).status != 2:
        h.findings.append(f"accepted: the parameter {wrong} is ignored")


@step(2, lambda h: any(e.kind in ("server", "volume", "port") and e.in_service for e in objects(h)))
def lose_track(h):
    """With its state emptied or lost, or its cloud at another address, the stack is not made again."""
    if (
        h.touched
        or h.misled
        or just_edited(h)
        or "adopted" in h.design.extra
        or "Borrowed" in h.design.settings
    ):
        return
    how, terminal = h.random.choice(["emptied", "lost", "another address"]), h.terminal
    print("the state:", how)
    state, config = terminal.state, terminal.config
    if how == "another address":
        terminal.config = json.loads(json.dumps(config).replace("127.0.0.1", "localhost"))
    else:
        shutil.rmtree(h.folder / "elsewhere", ignore_errors=True)
        terminal.state = h.folder / "elsewhere" / state.name
        terminal.state.parent.mkdir()
        if how == "emptied":
            terminal.state.touch()
            shutil.copy(f"{state}.key", terminal.state.parent)
    listed = {each.path for each in objects(h)}
    if how == "another address":
        run = terminal("plan", STACK, *h.write(h.stored()), "-f", "json")
        changes = json.loads(run.out)["changes"] if run.status == 0 else []
        twice = any(each["action"] == "create" and each["resource"] in listed for each in changes)
        twice = twice and not failed(h)
    else:
        before = len(h.sandbox.requests)
        terminal("up", STACK, *h.write(h.stored()), "--yes")
        twice = any(each.changes for each in h.sandbox.requests[before:])
    terminal.state, terminal.config = state, config
    if twice:
        h.findings.append(f"duplicate: the stack is made again ({how})")


@step(5, lambda h: h.user == "demo")
def through_the_api(h):
    with rest.serving(h) as api:
        dice = h.random.random() if exists(h) else 0
        (_api_put if dice < 0.7 else _api_delete if dice < 0.85 else _api_adopt)(h, api)
        if exists(h) and h.random.random() < 0.5:
            h.search(api.seen_by_reader(STACK), [secrets.HIDDEN])


def _api_put(h, api):
    design = edited(h)
    words, declared = h.write(design), declarations(design)
    body = rest.request_body(h.folder) | {"disable_rollback": not rollback(h)}
    plan = {"changes": [], "rolls": []}
    if exists(h):
        method, url = "PUT", api.url(STACK)
        plan = previewed_plan(h, api, url, method, body, words, declared)
    else:
        method, url, body = "POST", "/stacks", body | {"stack_name": STACK}
    disturb(h, bursts=False)
    print("$", method, url, "disable_rollback:", body["disable_rollback"])
    operation = Operation(declared, new_template=True)
    h.judged(STACK, "up", lambda: api.change(STACK, method, url, body, plan), operation)


def previewed_plan(h, api, url, method, body, words, declared):
    """The plan that an update through the API stands for. `words` name the same template for `plan`."""
    plan = {}
    plan["changes"], answer = api.preview(STACK, url, method, body)
    h.search([("the preview", answer)])
    for path, row in h.state.resources(STACK).items():
        if row["replaces"] or not any(p in declared for p in (path, f"{path.rpartition('/')[0]}/*")):
            plan["changes"].append(rest.implied(path, "delete"))
    # The order of a replacement, a roll and an import are in no preview, so they are taken from `plan`.
    shown = json.loads(h.terminal("plan", STACK, *words, "-f", "json").out or "{}")
    plan["rolls"] = shown.get("rolls", [])
    first = {each["resource"] for each in shown.get("changes", ()) if each["delete_first"]}
    plan["changes"] = [each | {"delete_first": each["resource"] in first} for each in plan["changes"]]
    plan["changes"] += [each for each in shown.get("changes", ()) if each["action"] == "import"]
    # As in Heat, the API does not let go of a managed object for the external_id of another.
    h.hindered |= any(declared[each.path].external_id for each in objects(h) if each.path in declared)
    return plan


def _api_delete(h, api, stack=STACK):
    plan = {"changes": [rest.implied(path, "delete") for path in h.state.resources(stack)], "rolls": []}
    print("$ DELETE", url := api.url(stack))
    h.judged(stack, "destroy", lambda: api.change(stack, "DELETE", url, None, plan), Operation())


def _api_adopt(h, api):
    """A second stack asks for what the first manages, and is then deleted."""
    export = api.send("GET", f"{api.url(STACK)}/export")
    body = {"stack_name": "copy", "adopt_stack_data": export.text}
    rows = h.state.resources(STACK)
    if not export.ok or failed(h) or not any(row["resource_type"] in KINDS for row in rows.values()):
        return
    print("$ POST /stacks, adopting the export")
    plan = {"changes": [rest.implied(path, "import") for path in rows], "rolls": []}
    operation = Operation(declarations(h.stored()))
    h.judged("copy", "adopt", lambda: api.change("copy", "POST", "/stacks", body, plan), operation)
    if h.state.exists("copy"):
        _api_delete(h, api, "copy")
