"""`setpoint import`, as a user runs it."""

import os
import pty

import pytest

from tests.support.samples import value

pytestmark = pytest.mark.slow

IMPORT = ("import", "web", "--from-heat", "app")


@pytest.fixture(autouse=True)
def stack(heat):
    password = {"get_param": "password"}
    sections = {
        "parameters": {"password": {"type": "string", "hidden": True}},
        "outputs": {"password": {"value": password}},
    }
    return heat.create({"kept": value(password)}, sections=sections, parameters={"password": "sesame1"})


def test_without_a_terminal(setpoint):
    assert "--parameter password=VALUE" in setpoint(*IMPORT, "--yes", status=2).stderr
    given = ("--parameter-file", f"password={setpoint.write('password', 'sesame1')}")
    unasked = setpoint(*IMPORT, *given, status=2)
    assert "1 to import" in unasked.stdout and "--yes" in unasked.stderr
    assert setpoint.json("list") == []

    [change] = setpoint.json(*IMPORT, *given, "--yes")["changes"]

    assert (change["resource"], change["action"]) == ("kept", "import")
    assert "up to date" in setpoint("plan", "web", "--existing").stdout


def test_a_terminal_is_asked_and_shows_no_secret(setpoint):
    ours, theirs = pty.openpty()
    shown = b""
    with setpoint.start(
        *IMPORT, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        os.close(theirs)
        for question, answer in [
            (b"password: ", b"sesame1\n"),
            (b"[y/N]", b"y\n"),
            (b"from Heat safely", b""),
        ]:
            while question not in shown:
                shown += os.read(ours, 65536)
            os.write(ours, answer)
    os.close(ours)
    assert process.returncode == 0 and b"sesame1" not in shown
