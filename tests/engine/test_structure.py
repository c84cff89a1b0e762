"""The rules of the engine's structure that import-linter cannot express."""

import ast
from pathlib import Path
from typing import get_args

import pytest

import setpoint.engine
from setpoint.api.routes import actions
from setpoint.engine.operations.runner import ACTIONS
from setpoint.engine.state.transitions import STATE_FIELDS
from setpoint.model.operations import BaseAction, StackAction
from setpoint.service.policy_defaults import default_rules

ENGINE = Path(setpoint.engine.__file__).parent


def nodes(files):
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            yield f"{file.relative_to(ENGINE)}:{getattr(node, 'lineno', 0)}", node


def changed_field(node):
    """The attribute that this node assigns, or changes an item of."""
    match node:
        case (
            ast.Attribute(owner, name, ast.Store())
            | ast.Subscript(ast.Attribute(owner, name), _, ast.Store() | ast.Del())
            | ast.Call(ast.Attribute(ast.Attribute(owner, name), "pop" | "append" | "setdefault" | "update"))
        ) if ast.unparse(owner) not in ("self", "self._execution"):
            return name
    return None


@pytest.mark.slow
def test_an_instance_changes_state_only_through_a_transition():
    outside = (file for file in ENGINE.rglob("*.py") if file.parent != ENGINE / "state")
    assert [place for place, node in nodes(outside) if changed_field(node) in STATE_FIELDS] == []


def test_planning_waits_for_nothing():
    found = list(nodes((ENGINE / "plan").glob("*.py")))
    assert found
    assert [place for place, node in found if isinstance(node, ast.AsyncFunctionDef)] == []


def test_every_action_is_registered_everywhere():
    declared = set(BaseAction.__subclasses__())
    assert declared == set(get_args(StackAction)), "Add it to StackAction in model/operations.py."
    assert declared == set(ACTIONS), "Add it to ACTIONS in engine/operations/runner.py."
    rules = default_rules(enforce_new_defaults=True)
    assert {f"actions:{name}" for name in actions._ACTIONS} <= rules.keys(), (
        "Give it a rule in service/policy_defaults.py."
    )
