"""Random edits, faults, kills and outside deletions, after which the promises must still hold."""

import contextlib
from random import Random

import pytest

from setpoint.model.cloud import CloudError
from setpoint.model.problems import SetpointError
from tests.model import blueprint
from tests.support.rig import LISTINGS

QUICK, ALL = 12, 1000
FAULTS = ["throttle", "error_before", "error_after", "drop_before", "drop_after", "expire_token", "lag"]
TRANSITIONS = ["server.create", "server.resize", "volume.create"]


class History:
    def __init__(self, rig, seed):
        self.rig, self.random = rig, Random(seed)
        self.settings = blueprint.any_settings(self.random)

    def edit(self):
        for name in self.random.sample(sorted(blueprint.CHOICES), self.random.randint(1, 3)):
            self.settings[name] = self.random.choice(blueprint.CHOICES[name])
        print("settings", self.settings)

    def disturb(self):
        random, sandbox = self.random, self.rig.sandbox
        for _ in range(random.randint(0, 2)):
            print(
                sandbox.inject(
                    random.choice(FAULTS), skip=random.randrange(40), count=random.choice([1, 1, 8])
                )
            )
        if random.random() < 0.2:
            service, path = random.choice(
                [("network", "/ports"), ("volume", "/volumes"), ("compute", "/servers")]
            )
            print(sandbox.inject("land_later", service, "POST", path))
        if random.random() < 0.2:
            sandbox.fail_next(doomed := random.choice(TRANSITIONS))
            print("doomed", doomed)

    def calm_down(self):
        sandbox = self.rig.sandbox
        sandbox.faults.clear()
        sandbox.cloud.schedule.doomed.clear()
        sandbox.land()
        sandbox.settle()

    async def delete_outside(self):
        kind = self.random.choice(["server", "port", "volume", "floatingip"])
        service, path, _ = LISTINGS[kind]
        held = self.held()
        if found := sorted((held[id_], id_) for id_ in (await self.rig.inventory())[kind] if id_ in held):
            victim = self.random.choice(found)
            print("deleted outside", victim)
            with contextlib.suppress(CloudError):  # It is in use.
                await self.rig.request(service, "delete", f"{path.removesuffix('/detail')}/{victim[1]}")
            self.rig.sandbox.settle()

    def held(self):
        """The path of each object that the stack knows of."""
        if not self.rig.store.roots():
            return {}
        rows = self.rig.resources().items()
        return {each["physical_resource_id"]: path for path, row in rows for each in (row, *row["replaces"])}

    def made_by_last_operation(self):
        snapshot = self.rig.store.snapshot(self.rig.root())
        return {each.physical_id for each in snapshot.instances if each.operation_id == snapshot.operation.id}

    async def run(self, source, *, kill_after=None, **options):
        """One command. Whatever way it ends, it has destroyed only what its plan named."""
        rig, held, before = self.rig, self.held(), self.rig.sandbox.inventory()
        if held and options.get("rollback") and rig.status()["stack_status"].endswith("FAILED"):
            # It may carry the last operation on, and a rollback then undoes all of that.
            held = {id_: path for id_, path in held.items() if id_ not in self.made_by_last_operation()}
        countdown, rig.last_plan = iter(range(kill_after or 0)), None
        print("up" if source else "destroy", options, "killed after", kill_after)
        try:
            await rig.killed(
                rig.attempt(source, **options),
                lambda *_: kill_after is not None and next(countdown, None) is None,
            )
        except SetpointError as error:
            print("refused:", error)
        self.calm_down()

        changes = rig.last_plan.changes if rig.last_plan else ()
        print([(change.resource, change.action.value) for change in changes])
        after = {each["id"]: each for rows in rig.sandbox.inventory().values() for each in rows}
        for kind, rows in before.items():
            for old in (each for each in rows if each["id"] in held):
                named = [change for change in changes if change.resource == held[old["id"]]]
                if old["id"] not in after:
                    assert any(change.action in ("delete", "replace") for change in named), (
                        kind,
                        old,
                        changes,
                    )
                elif kind == "server" and after[old["id"]]["image_id"] != old["image_id"]:
                    assert any(change.data_loss for change in named), (old, changes)
        if rig.store.roots():
            print(rig.status()["stack_status"], rig.status()["stack_status_reason"])
            assert not any("IN_PROGRESS" in state for state in rig.states().values())

    async def step(self):
        random = self.random
        if random.random() < 0.8:
            self.edit()
        if random.random() < 0.25:
            await self.delete_outside()
        self.disturb()
        kill_after = random.randrange(random.choice([20, 150])) if random.random() < 0.5 else None
        if random.random() < 0.1:
            await self.run(None, kill_after=kill_after)
        else:
            options = {"rollback": random.random() < 0.2, "converge": random.random() < 0.2}
            await self.run(blueprint.source(self.settings), kill_after=kill_after, **options)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=pytest.mark.long if seed >= QUICK else pytest.mark.slow)
        for seed in range(ALL)
    ],
)
async def test_any_history_ends_in_the_template_and_then_in_nothing(rig, seed):
    history, before = History(rig, seed), await rig.census()
    for _ in range(history.random.randint(3, 7)):
        await history.step()

    await history.run(blueprint.source(history.settings), converge=True)
    assert rig.status()["stack_status"].endswith("_COMPLETE"), rig.status()
    assert await rig.census() == before + blueprint.census(history.settings)
    await blueprint.assert_built(rig, history.settings)
    await rig.destroy()
    assert await rig.census() == before
