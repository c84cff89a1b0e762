"""The judge notices wrongs that the product does not commit. Each is done by hand, inside a command."""

import pytest

from tests.model import hand
from tests.model.declared import declarations
from tests.model.design import Design
from tests.model.history import STACK, new_history
from tests.model.judge.case import Operation
from tests.model.secrets import HIDDEN
from tests.model.terminal import Run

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

    def act():
        wrong()
        return Run(status, out, plans=[{"changes": list(changes), "rolls": []}])

    history.hindered, history.findings = True, []
    history.judged(STACK, "up", act, Operation(declarations(Design(SETTINGS, **design)), new_template=True))
    return {finding.partition(":")[0] for finding in history.findings}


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


def test_a_twin_and_a_secret_are_noticed(history):
    assert verdict(history, history.hand.volume, status=0, out=f"a {HIDDEN} b") == {"left over", "secret"}
