"""A step that updates a nested stack by itself, which only the API can."""

import json

from tests.model import rest, secrets, steps
from tests.model.declared import Declared, declarations
from tests.model.design import TROUBLES
from tests.model.features import FEATURES, after, template
from tests.model.history import STACK
from tests.model.judge.case import Operation
from tests.model.steps import disturb, rollback, step
from tests.support.samples import resource


@step(8, lambda h: h.user == "demo" and not steps.just_edited(h))
def update_a_nested_stack(h):
    """The steps that follow meet a stack that its root's template no longer describes."""
    feature = h.random.choice(sorted(h.design.settings))
    kind = {"Group": _Members, "Scaling": _Pool}.get(feature, _Template)
    if kind is _Template:
        h.design.nested.add(feature)
    if not h.up_regardless(h.design).reached:
        return
    stack = kind(h, feature)
    if stack.path in h.state.resources(STACK):
        with rest.serving(h) as api:
            for _ in range(h.random.choice([1, 2, 2])):
                _update(h, api, stack)


class _Template:
    """The nested template of a feature."""

    takes_trouble = True

    def __init__(self, h, feature):
        self.h, self.feature, self.path = h, feature, self.place(h.design, feature)
        self.design, self.good = h.design.copy(), declarations(h.design)
        """What the whole stack is to be after the next update, and what a rollback goes back to."""

    def place(self, design, feature):
        return f"{feature.lower()}_"

    def edit(self):
        design, self.design = self.design, self.design.copy()
        for _ in range(20):
            trial = design.copy()
            said = trial.edit(self.h.random)
            if self._outside(trial) == self._outside(design) and trial != design:
                print("edit:", said)
                self.design = trial
                return

    def _outside(self, design):
        declared = declarations(design).items()
        return design.values, {path: each for path, each in declared if not path.startswith(f"{self.path}/")}

    def body(self, files, _shown):
        given = json.loads(files[(self.h.folder / f"{self.feature.lower()}.yaml").as_uri()])
        return {"template": given, "parameters": self.design.values}


class _Members(_Template):
    """The stack of a resource group."""

    name = "members"

    def place(self, design, feature):
        return next(path for path, found in design.places().items() if found == (feature, self.name))

    def edit(self):
        self.design, key = self.design.copy(), self.h.random.choice(["count", "image", "port"])
        self.design.settings[self.feature][key] = self.h.random.choice(FEATURES[self.feature].choices[key])
        print("edit:", self.design.settings[self.feature])

    def body(self, _files, _shown):
        settings = self.design.settings[self.feature]
        member = resource((self.h.folder / "member.yaml").as_uri(), image=settings["image"])
        return {"template": template({str(index): member for index in range(settings["count"])})}


class _Pool(_Members):
    """The stack of a scaling group. What a member is given may last, so it is what no design declares."""

    name, takes_trouble = "pool", False

    def edit(self):
        pass

    def body(self, _files, shown):
        members, random = shown["resources"], self.h.random
        name, how = random.choice(sorted(members)), random.choice(["change", "add", "remove"])
        print("edit:", how, name)
        if how == "remove" and len(members) > 1:
            del members[name]
        else:
            properties = members[name]["properties"] | {"description": random.choice("xyz")}
            members[f"added{len(members)}" if how == "add" else name] = members[name] | {
                "properties": properties
            }
        return {"template": shown}


def _update(h, api, stack):
    stack.edit()
    path, url = stack.path, api.nested_url(STACK, stack.path)
    words, declared = h.write(stack.design), declarations(stack.design)
    files = rest.request_body(h.folder)["files"]
    del files[(h.folder / "env.yaml").as_uri()]
    body = stack.body(files, api.send("GET", f"{url}/template").json()) | {"files": files}
    if stack.takes_trouble and h.random.random() < 0.25:
        trouble, resources = (
            TROUBLES[h.random.choice(["name is taken", "server fails"])],
            body["template"]["resources"],
        )
        resources["trouble"], h.hindered = after(trouble, *resources), True
        declared[f"{path}/trouble"] = Declared(trouble["type"], trouble["properties"], None, None, False)
    method, body["disable_rollback"] = h.random.choice(["PUT", "PATCH"]), not rollback(h)
    plan = steps.previewed_plan(h, api, url, method, body, words, declared)
    plan = {
        "changes": [each for each in plan["changes"] if each["resource"].startswith(f"{path}/")],
        "rolls": [],
    }
    disturb(h, bursts=False)
    print("$", method, path, "disable_rollback:", body["disable_rollback"])
    operation = Operation(declared, new_template=True, within=path, goes_back_to=stack.good)
    case = h.judged(STACK, "up", lambda: api.change(STACK, method, url, body, plan, path), operation)
    stack.good = declared if case.reached else stack.good
    h.search(api.seen_by_reader(STACK, url=url), [secrets.HIDDEN])
