"""One seeded history: a sandbox, a state, a design that changes, and a judge who hears every command."""

import contextlib
import json
import re
import time
from random import Random

from setpoint.sandbox.server import Sandbox
from tests.model import secrets
from tests.model.declared import declarations
from tests.model.design import Design, any_design
from tests.model.features import FEATURES, KEYS
from tests.model.hand import Hand
from tests.model.judge import overwrites
from tests.model.judge.case import Operation
from tests.model.judge.court import Court
from tests.model.judge.ledger import HAND
from tests.model.state import State
from tests.model.terminal import Terminal
from tests.support.samples import volume

STACK = "main"


class History:
    def __init__(self, seed, sandbox, folder, user=None):
        self.random, self.sandbox, self.folder = Random(seed), sandbox, folder
        self.user = user or ("admin" if self.random.random() < 0.15 else "demo")
        self.state, self.hand = State(folder / "state.db"), Hand(sandbox, self.user)
        self.terminal = Terminal(sandbox, self.user, self.state.path)
        self.design, self.findings = Design(), []
        self.hand.make("keypair", name="taken", public_key=KEYS[1])
        self.court = Court(sandbox, self.state, self._feature_of)
        self.seeded = set(self.court.ledger.entries)
        self.hindered = False
        """Whether the next command is set up to fail."""
        self.touched = self.drifted = False
        """Whether anything has been changed by hand: ever, and since the stack last converged."""
        self.misled = False
        """Whether a service has denied one of its own objects."""
        self.protected = False
        self.has_late_create = False
        self.partly_applied = False
        """Whether an update has left resources out since the last whole one."""
        self.captures = seed % 4 == 0
        """Whether its project is captured before the end."""
        self._revisions = []

    def draw_design(self):
        offered = sorted(name for name, feature in FEATURES.items() if self.user in feature.users)
        names = self.random.choices(
            offered, [FEATURES[name].weight for name in offered], k=self.random.choice([1, 2, 2, 3])
        )
        names = sorted(set(names))
        names += ["Grants"] * (self.user == "admin" and "Grants" not in names)
        self.design = any_design(self.random, {name: FEATURES[name].prepare(self) for name in names})
        print(f"user {self.user}: {self.design}")

    def neighbour(self):
        """Make a second stack, and give its ids by path."""
        self.up_regardless(Design(extra={"theirs": volume()}), stack="other")
        return {path: row["physical_resource_id"] for path, row in self.state.resources("other").items()}

    def write(self, design):
        """Gives the options that name its files. Its description tells later which design a stack has."""
        if design not in self._revisions:
            self._revisions.append(design.copy())
        documents = design.documents() | {"env.yaml": {"parameters": design.values}}
        documents["main.yaml"]["description"] = str(self._revisions.index(design))
        for old in self.folder.glob("*.yaml"):
            old.unlink()
        for name, document in documents.items():
            # By URL, so that a nested stack has the same type through the API.
            text = re.sub(r'"(\w+\.yaml)"', rf'"{self.folder.as_uri()}/\1"', json.dumps(document, indent=1))
            (self.folder / name).write_text(text)
        return ["-t", self.folder / "main.yaml", "-e", self.folder / "env.yaml"]

    def stored(self, stack=STACK):
        """The design that the stack was last given, or went back to."""
        number = self.state.status(stack)["description"]
        return self._revisions[int(number)] if number and self.state.exists(stack) else Design()

    def revision(self, description):
        return self._revisions[int(description)].copy()

    def up(self, design, *words, stack=STACK, converge=False, replace=()):
        words = [
            *self.write(design),
            *words,
            *["--converge"] * converge,
            *(f"--replace={p}" for p in replace),
        ]
        operation = Operation(declarations(design), converge=converge, replace=replace, new_template=True)
        operation.looks_first = "--ignore-existing" not in words
        operation.ignores_existing = not operation.looks_first
        return self.command("up", *words, stack=stack, operation=operation)

    def up_regardless(self, design, *words, **options):
        """If it stops at what a lost state left, the user goes on."""
        case = self.up(design, *words, **options)
        if case.stopped and any(each.stray for each in self.court.ledger.entries.values()):
            return self.up(design, *words, "--ignore-existing", **options)
        return case

    def switch_state(self, path):
        self.state.switch_to(path)
        self.terminal.state = path

    def destroy(self, stack=STACK):
        """If it stops at what a lost state left, the user goes on."""
        case = self.command("destroy", stack=stack, operation=Operation())
        if case.stopped and any(each.stray for each in self.court.ledger.entries.values()):
            (operation := Operation()).ignores_existing = True
            return self.command("destroy", "--ignore-existing", stack=stack, operation=operation)
        return case

    def destroy_as_administrator(self):
        print("$ admin stacks delete", STACK)
        words = "stacks", "delete", STACK, "--yes"
        return self.judged(STACK, "destroy", lambda: self.terminal.as_administrator(*words), Operation())

    def command(self, verb, *words, stack=STACK, operation=None):
        words = [*words, "--yes", *self.random.choice([[], ["-f", "json"]])]
        print("$", verb, stack, *(str(each).replace(f"{self.folder}/", "") for each in words))
        return self.judged(stack, verb, lambda: self.terminal(verb, stack, *words), operation)

    def look(self, verb, *words):
        """A command that must change nothing."""
        print("$", verb, STACK)
        return self.judged(STACK, verb, lambda: self.terminal(verb, STACK, *words)).run

    def judged(self, stack, verb, act, operation=None):
        """Whatever was made since the last command is by hand, and whatever `act` does is judged."""
        sandbox, ledger = self.sandbox, self.court.ledger
        ledger.take_stock(HAND)
        before = self.court.moment(stack, operation.within if operation else "")
        stored, seen = self.stored(stack), len(sandbox.requests)
        doomed, deaths = sandbox.cloud.schedule.doomed.total(), self.terminal.deaths
        run = act()
        requests = sandbox.requests[seen:]
        struck = any(each.fault not in ("", "outage") for each in requests)
        struck |= doomed > sandbox.cloud.schedule.doomed.total()
        self.calm_down()
        self.misled |= any(each.fault == "false_404" for each in requests)
        self.has_late_create |= any(each.fault == "land_later" for each in requests)
        case, findings = self.court.hear(
            *(stack, verb, run, before, operation or Operation(declarations(stored))),
            stored=declarations(self.stored(stack)),
            requests=requests,
            disturbed=struck or run.status is None or self.terminal.deaths > deaths,
            hindered=self.hindered,
            obstructed=self.touched
            or self.protected
            or self.misled
            or bool(self.partly_applied and operation and operation.restores)
            or self._keeps_something(stack, before, operation)
            or (bool(before.cloud.half_restored) and not (operation and operation.restores)),
            drifted=self.drifted or self.misled,
        )
        self.drifted &= not (case.reached and case.operation.converge)
        if stack == STACK and verb == "up":
            self.partly_applied = case.operation.partial or (self.partly_applied and not case.reached)
        if self.stored(stack) is not stored:
            for entry in ledger.of(stack):
                entry.edited = False
        # A service that denies its own object is believed. That excuses a twin or a leftover, but no loss.
        self.findings += [each for each in findings if not (self.misled and each.startswith(_OF_BELIEF))]
        self.findings += overwrites.unannounced(case, ledger, self.hand.edits)
        self.hindered = False
        self._tell(case)
        texts = {"output": run.out + run.err, "the plan": run.plans, "events": self.state.events(stack)}
        self.search([(place, str(text)) for place, text in texts.items()] + self.state.raw())
        return case

    def search(self, texts, *marks):
        self.findings += secrets.leaks(texts, *marks)

    def _keeps_something(self, stack, before, operation):
        """What is retained or forgotten may hold a name, an address or a network that the stack needs."""
        declared = (operation and operation.declared) or {}
        entries = [each for each in before.entries.values() if each.owner == stack and each.kind != "volume"]
        retains = any(each.policy == "Retain" and "Volume" not in each.type for each in declared.values())
        snapshots = (id for id, each in before.cloud.objects.items() if each.kind == "snapshot")
        sources = (before.entries.get(before.cloud.rows[id]["volume_id"]) for id in snapshots)
        if any(each and each.owner == stack and each.listed for each in sources):
            return True  # A `Snapshot` policy has left one, and Cinder deletes no volume that has snapshots.
        if any("Snapshot" in each.policies and not before.cloud.is_sound(each.id) for each in entries):
            return True  # Nova takes no image of a server in ERROR, so it is not deleted.
        return retains or any(each.kept or "Retain" in each.policies for each in entries)

    def calm_down(self):
        for fault in self.sandbox.faults:
            if (left := fault.ends_at + 0.02 - time.monotonic()) > 0:
                time.sleep(left)
        self.sandbox.faults.clear()
        self.sandbox.cloud.schedule.doomed.clear()
        self.sandbox.land()
        self.sandbox.settle()

    def _feature_of(self, path):
        places = self.design.places()
        return next((places[each][0] for each in places if f"{path}/".startswith(f"{each}/")), None)

    def _tell(self, case):
        for plan in case.run.plans:
            flags = ("data_loss", "delete_first", "cascade", "left_behind")
            changes = ([c["action"], c["resource"], *filter(c.get, flags)] for c in plan["changes"])
            print("  plan:", "; ".join(" ".join(each) for each in changes))
        print("  exit", "by a kill" if case.run.status is None else case.run.status, case.after.status)
        if case.run.status:
            refusal = "" if case.run.plans else case.run.err
            said = refusal or self.state.status(case.stack).get("stack_status_reason")
            print("  said:", " ".join(str(said).split())[-500:])


_OF_BELIEF = ("left over", "false success", "rollback")


@contextlib.contextmanager
def new_history(seed, folder, user=None):
    with Sandbox().in_thread() as sandbox:
        if seed % 5 == 4:
            sandbox.play("train")
        history = History(seed, sandbox, folder, user)
        with contextlib.closing(history.state), history.terminal.attached():
            yield history
