"""AWS::RDS::DBInstance, with the test in the place of its guest."""

import shlex

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.guests import reaches, resource
from tests.support.rig import actions, bundle

pytestmark = pytest.mark.slow

PASSWORD = "it's a \\ long $(secret)"


def database(**changes):
    usual = {"DBInstanceClass": "db.m1.small", "Engine": "MySQL", "AllocatedStorage": "5", "DBName": "shop"}
    properties = usual | {"MasterUsername": "owner", "MasterUserPassword": PASSWORD} | changes
    shown = {name: {"value": {"get_attr": ["db", f"Endpoint.{name}"]}} for name in ("Address", "Port")}
    resources = {"db": resource("AWS::RDS::DBInstance", **properties), "word": resource("RandomString")}
    return bundle(resources, environment={"parameter_defaults": {"DBImageId": "fedora"}}, outputs=shown)


async def test_it_is_complete_once_its_server_says_so_and_its_loss_is_planned(rig, guest, begin):
    before = await rig.census()
    up = begin(rig.up(database(Port="3307")))
    await reaches(rig, "db/ready", "CREATE_IN_PROGRESS")
    words = shlex.split(rig.instance("db/server").properties["UserData"])
    assert words[words.index("mysql") - 2] == (
        r"CREATE DATABASE `shop`; GRANT ALL ON `shop`.* TO 'owner'@'%' "
        r"IDENTIFIED BY 'it''s a \\ long $(secret)'; "
        r"SET PASSWORD = PASSWORD('it''s a \\ long $(secret)');"
    )
    done = {"Status": "SUCCESS", "Reason": "done", "UniqueId": "one", "Data": ""}
    assert (await guest.send(words[-1], done, method="PUT"))[0] == 200
    made = await up

    [server] = (await rig.inventory())["server"].values()
    assert await rig.outputs() == {"Address": server["addresses"]["private"][0]["addr"], "Port": "3307"}
    assert actions(await rig.plan(database(Port="3307"), converge=True)) == {}
    larger = await rig.plan(database(Port="3307", DBInstanceClass="db.m1.large"))
    assert actions(larger)["db/server"] == "update"
    rekeyed = await rig.plan(database(Port="3307", MasterUserPassword="another long secret"))
    assert [each.resource for each in rekeyed.changes if each.data_loss] == ["db/server"]
    assert "long" not in repr([made, larger, rekeyed, rig.events()])

    await rig.destroy()
    await rig.eventually(rig.census, before)


async def test_a_password_that_is_yet_to_be_made_is_planned(rig, guest):
    plan = await rig.plan(database(MasterUserPassword={"get_attr": ["word", "value"]}))
    assert actions(plan)["db/server"] == "create"


@pytest.mark.parametrize("change", [{"DBInstanceClass": "m1.small"}, {"Port": "3306; reboot"}])
async def test_a_value_that_the_server_cannot_have_is_refused(rig, guest, change):
    with pytest.raises(InvalidInput, match=f"'{next(iter(change))}' must be"):
        await rig.plan(database(**change))
