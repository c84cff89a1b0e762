"""What the command asks of a person, and tells them about where it is."""

import json

import pytest

from tests.logins.ways import Way
from tests.support.command import PROGRAM

pytestmark = pytest.mark.slow


def test_the_password_the_plan_and_the_question_name_the_place(ways, person):
    way = Way("second", {"project_id": ways.account.projects["second"]}, ways.horizon)
    place = f"Cloud mine, region RegionOne, project {ways.second}"
    warning = "OS_PROJECT_ID overrides the settings of cloud mine."

    out = person.setpoint(way, "up")
    assert person.asked == ("password", "yes")
    assert out.startswith(f"{place}\nwarning: {warning}\nPlan for stack web\n")
    asking = (
        f"Cloud mine, region RegionOne, project {ways.account.projects['second']}, user {ways.account.name}"
    )
    assert person.shown.startswith(f"{warning} {asking}. Password: ")
    assert f"warning: {warning}\n{place}. Apply this plan? [y/N]" in person.shown

    assert person.setpoint(way, "up").startswith(f"{place}\nwarning: {warning}\nNo changes")
    assert person.run(way, *PROGRAM, "destroy", "web").startswith(place)
    assert f"{place}. Destroy stack web? [y/N]" in person.shown


def test_the_address_of_a_device_code_is_shown_and_spoils_no_json(ways, person):
    cloud = json.loads(person.setpoint(ways.oidc_device_code(), "plan", "-f", "json"))["cloud"]
    assert (cloud["name"], cloud["project_name"], person.asked) == ("mine", ways.main, ("visit",))


@pytest.mark.parametrize("name", ["horizons_clouds_yaml_asks", "oidc_device_code"])
def test_ctrl_c_ends_the_wait_and_leaves_the_echo_on(ways, person, name):
    person.setpoint(getattr(ways, name)(), "plan", status=1, interrupt=True)
    assert person.shown.endswith("Interrupted.\n") and "Traceback" not in person.shown
