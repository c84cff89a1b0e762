"""The command in this process, in a folder with a stacks file, as a team would use it."""

import json
from contextlib import contextmanager

from tests.model.terminal import Terminal
from tests.support.rig import template
from tests.support.states import migrated_state


class Team:
    def __init__(self, terminal, folder):
        self.terminal, self.folder = terminal, folder

    def __call__(self, *words, status=0):
        run = self.terminal(*words)
        assert not run.crash, run.crash
        assert run.status == status, run.out + run.err
        run.text = run.out + run.err
        return run

    def json(self, *words, status=0):
        return json.loads(self(*words, "-f", "json", status=status).out)

    def ids(self, stack):
        return {row["resource_name"]: row["physical_resource_id"] for row in self.json("resources", stack)}

    def write(self, name, document):
        (self.folder / name).write_text(
            document if isinstance(document, str) else json.dumps(document, indent=1)
        )
        return name

    def template(self, name, resources, **sections):
        return self.write(name, template(resources, **sections))

    def stacks(self, **stacks):
        self.write("setpoint.yaml", {"stacks": stacks})


@contextmanager
def team_in(sandbox, folder):
    with Terminal(sandbox, "demo", migrated_state(folder)).attached() as terminal:
        yield Team(terminal, folder)


def strings(*names):
    return {name: {"type": "string"} for name in names}


def output_ids(*names):
    return {name: {"value": {"get_resource": name}} for name in names}
