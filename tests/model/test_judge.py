"""The judge notices wrongs that the product does not commit. Each is done by hand, inside a command."""

from dataclasses import replace

import pytest

from tests.model import hand, rest, snapshots
from tests.model.declared import declarations
from tests.model.design import Design
from tests.model.history import STACK, new_history
from tests.model.judge.case import Operation
from tests.model.judge.snapshots import a_complete_snapshot_has_every_disk
from tests.model.secrets import HIDDEN
from tests.model.terminal import Run
from tests.support.samples import volume

SETTINGS = {
    "Disks": {"image": "cirros", "size": 1, "second": False},
    "FloatingIp": {"link": "property", "target": "front"},
}


@pytest.fixture
def history(tmp_path):
    with new_history(0, tmp_path, "demo") as history:
        history.design = Design(SETTINGS)
        assert history.up(history.design).reached
        assert history.findings == []
        history.ids = {
            path: row["physical_resource_id"] for path, row in history.state.resources(STACK).items()
        }
        yield history


def verdict(history, wrong, *changes, status=1, out="", **design):
    """The kinds of the findings on an `up` that has these changes in its plan, and does `wrong`."""
    operation = Operation(declarations(Design(SETTINGS, **design)), new_template=True)
    return heard(history, "up", operation, wrong, replace(planning(*changes, status=status), out=out))


def heard(history, verb, operation, wrong, run):
    """The kinds of the findings on any command that does `wrong`, and ends as `run` says."""
    history.hindered, history.findings = True, []
    history.judged(STACK, verb, lambda: (wrong(), run)[1], operation)
    return {finding.partition(":")[0] for finding in history.findings}


def planning(*changes, status=0, **others):
    return Run(status, plans=[{"changes": list(changes), "rolls": [], **others}])


def nothing():
    pass


def change(path, action, data_loss=True):
    return {"resource": path, "action": action, "data_loss": data_loss}


@pytest.mark.parametrize(
    ("changes", "design", "expected"),
    [
        ([change("data", "delete")], {"dropped": {"data"}}, set()),
        ([], {"dropped": {"data"}}, {"unnamed"}),
        ([change("data", "delete", data_loss=False)], {"dropped": {"data"}}, {"unflagged"}),
        ([change("data", "delete")], {}, {"protected"}),
        ([change("data", "replace")], {"policies": {"data": "Retain"}}, {"protected"}),
        ([change("data", "delete")], {"renamed": {"data"}}, {"early"}),
    ],
)
def test_the_loss_of_a_volume(history, changes, design, expected):
    assert (
        verdict(history, lambda: history.hand.delete("volume", history.ids["data"]), *changes, **design)
        == expected
    )


def test_what_was_made_by_hand_may_not_go_even_if_a_plan_names_it(history):
    id = history.hand.volume()
    named = change("front", "delete") | {"cascade": [{"type": "volume", "id": id}]}
    assert verdict(history, lambda: history.hand.delete("volume", id), named) == {"protected"}


def test_a_success_without_a_declared_link_is_false(history):
    ip = history.court.ledger.entries[history.ids["ip"]]
    found = verdict(history, lambda: hand.disassociate(history.hand, ip), status=0)
    assert found == {"unnamed", "false success"}


def test_a_duplicate_and_a_secret_are_noticed(history):
    assert verdict(history, history.hand.volume, status=0, out=f"a {HIDDEN} b") == {"left over", "secret"}


def saved(history):
    with rest.serving(history) as api:
        snapshots.take(history, api)
    assert history.findings == []
    snapshot = history.court.ledger.snapshots[-1]
    return snapshot, next(iter(snapshot.copies))


@pytest.mark.slow
def test_a_restore_must_write_the_saved_data_anew_and_take_nothing_else(history):
    (snapshot, backup), (_, other) = saved(history), saved(history)

    def restore(wrong, status=0):
        operation = Operation(declarations(history.design), restores=snapshot)
        run = planning(*snapshots.what_a_restore_needs(history, snapshot)["changes"], status=status)
        return heard(history, "up", operation, wrong, run)

    def writing(id):
        body = {"restore": {"volume_id": history.ids["data"]}}
        return lambda: history.hand.send("POST", f"/volume/v3/backups/{id}/restore", body)

    assert restore(nothing, 2) == {"not carried out"}
    assert restore(writing(other)) == {"not restored"}
    assert restore(writing(backup)) == set()
    assert restore(nothing) == {"not restored"}
    assert "protected" in restore(lambda: history.hand.delete("floatingip", history.ids["ip"]), 1)
    history.hand.send("DELETE", f"/volume/v3/backups/{backup}")
    assert restore(writing(other), 1) == {"not restored"}


@pytest.mark.slow
def test_a_snapshot_has_its_copies_until_it_is_deleted_and_no_longer(history):
    (first, _), (second, backup) = saved(history), saved(history)
    declared = declarations(history.design)

    def wrong():
        history.hand.send("DELETE", f"/volume/v3/backups/{backup}")

    assert heard(history, "discard", Operation(declared, discards=first), wrong, Run(0)) == {
        "protected",
        "left over",
    }
    [finding] = a_complete_snapshot_has_every_disk(second, history.court.ledger.cloud)
    assert finding == "false success: the snapshot has no copy of data"


def test_up_must_stop_at_a_stray_until_it_is_ignored(history):
    id = history.ids["data"]
    history.switch_state(history.folder / "other.db")
    history.court.start_afresh()
    create = change("data", "create") | {"resource_type": "OS::Cinder::Volume"}
    stop = Run(2, err=f"that this state does not know: {id}")

    def up(run, **how):
        return heard(history, "up", Operation(declarations(history.design), **how), nothing, run)

    assert up(planning(create, status=1), looks_first=True) == {"duplicate"}
    assert up(stop, looks_first=True) == set()
    assert up(planning(create, status=1, warnings=[id]), ignores_existing=True) == set()
    assert up(planning(create, status=1), looks_first=True) == set()
    assert up(stop, looks_first=True) == {"stopped"}


@pytest.mark.slow
@pytest.mark.parametrize(("swaps", "expected"), [(False, set()), (True, {"rollback"})])
def test_a_rollback_must_give_a_group_the_same_members(tmp_path, swaps, expected):
    with new_history(0, tmp_path, "demo") as history:
        design = Design({"Group": {"count": 2, "image": "cirros", "rolling": False, "port": False}})
        assert history.up(design).reached
        design.extra["trouble"] = volume(metadata={"key": "x" * 300})

        def wrong():
            history.terminal("up", STACK, *history.write(design), "--rollback", "--yes")
            for old, new in [("0/disk", "0/x"), ("1/disk", "0/disk"), ("0/x", "1/disk")] * swaps:
                assert (
                    history.terminal("move", STACK, f"members/{old}", f"members/{new}", "--yes").status == 0
                )

        assert heard(history, "up", Operation(declarations(design)), wrong, planning(status=1)) == expected
        assert history.state.status(STACK)["stack_status"] == "ROLLBACK_COMPLETE"
