import re
import subprocess
import sys

import pytest

import setpoint
from tests.support.command import Command
from tests.support.rig import template
from tests.support.samples import resource, value
from tests.support.shared import ROOT

pytestmark = pytest.mark.slow

WORD = {
    "parameters": {"word": {"type": "json"}},
    "outputs": {"said": {"value": {"get_attr": ["it", "value"]}}},
}


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def cloud(tmp_path):
    return setpoint.Cloud(sandbox=True, state=tmp_path / "state.db")


def test_the_manuals_example(command):
    [program] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.S)
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=command.environ, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"198.18." in done.stdout
    assert command.json("events", "web", "--sandbox")[-1]["resource_status"] == "DELETE_COMPLETE"


def test_every_public_name_exists():
    assert all(callable(getattr(setpoint, name)) for name in setpoint.__all__)


def test_validate_gives_problems_with_their_places(command):
    path = command.write(
        "bad.yaml", "heat_template_version: wallaby\nresources:\n  a: {type: OS::Heat::Valeu}\n"
    )
    [problem] = setpoint.validate(path)
    assert (problem.position.line, problem.warning) == (3, False)
    assert "OS::Heat::Value" in problem.suggestion
    assert "no such file" in setpoint.validate(path.with_name("absent.yaml"))[0].message
    assert "Parameters must be" in setpoint.validate(path, parameters={"word": object()})[0].message


def test_validate_goes_on_past_a_missing_file(command):
    path = command.write(
        "bad.yaml", template({"a": resource("absent.yaml"), "b": resource("OS::Heat::Valeu")})
    )
    missing, misspelled = setpoint.validate(path)
    assert ("absent.yaml" in missing.message, "Valeu" in misspelled.message) == (True, True)


@pytest.mark.parametrize("argument", ["environments", "replace"])
def test_one_name_is_not_taken_for_a_list(command, cloud, argument):
    with pytest.raises(setpoint.InvalidInput, match=f"{argument} must be a list"):
        setpoint.plan("one", command.write("main.yaml", template({})), cloud=cloud, **{argument: "it"})


def test_a_plan_is_applied_exactly_or_not_at_all(command, cloud):
    path = command.write("main.yaml", template({"it": value({"get_param": "word"})}, **WORD))
    first, second = (setpoint.plan("one", path, parameters={"word": (n,)}, cloud=cloud) for n in (1, 2))
    assert [(change.resource, change.action) for change in first.changes] == [("it", "create")]
    setpoint.apply(first)
    with pytest.raises(setpoint.InvalidInput, match="stale"):
        setpoint.apply(second)
    setpoint.apply(same := setpoint.plan("one", path, parameters={"word": [1]}, cloud=cloud))
    assert (same.changes, setpoint.outputs("one", cloud=cloud)) == ((), {"said": [1]})


def test_a_failure_names_the_resource(command, cloud):
    path = command.write("main.yaml", template({"it": resource("OS::Heat::TestResource", fail=True)}))
    with pytest.raises(setpoint.OperationFailed) as raised:
        setpoint.apply(setpoint.plan("one", path, cloud=cloud))
    assert (raised.value.status, list(raised.value.failures)) == ("CREATE_FAILED", ["it"])
    setpoint.destroy("one", cloud=cloud)
    with pytest.raises(setpoint.InvalidInput, match="no stack"):
        setpoint.outputs("one", cloud=cloud)
