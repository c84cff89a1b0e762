"""An import that cannot be completed stores nothing."""

import pytest

from setpoint.model.problems import InvalidInput, SetpointError
from tests.support.importing import import_stack
from tests.support.rig import STACK, template
from tests.support.samples import resource, server, value

pytestmark = pytest.mark.slow

NET = {"net": resource("OS::Neutron::Net")}
PASSWORD = {"password": {"type": "string", "hidden": True}}
LOGIN = {"str_replace": {"template": "user\nadmin:PW\n", "params": {"PW": {"get_param": "password"}}}}


async def refused(rig, *arguments, **options):
    with pytest.raises(InvalidInput) as refusal:
        await import_stack(rig, *arguments, **options)
    assert rig.store.roots() == []
    return refusal.value


async def test_a_stack_that_heat_does_not_have(rig, heat):
    heat.create(NET, "shop")
    assert "'shop'" in (await refused(rig, "shpo")).problems[0].suggestion


async def test_a_stack_in_progress(rig, heat):
    heat.begin({"wait": resource("OS::Heat::Delay", min_wait=3600)}, STACK)
    assert "CREATE_IN_PROGRESS" in str(await refused(rig))


async def test_a_failed_resource_is_named(rig, heat):
    heat.create(NET | {"bad": resource("OS::Heat::TestResource", fail=True)}, STACK, ends="CREATE_FAILED")
    assert "bad is CREATE_FAILED" in str(await refused(rig))


async def test_every_object_that_is_gone_is_named(rig, heat):
    stack = heat.create(NET | {"other": NET["net"], "fine": value(1)}, STACK)
    for name in ("net", "other"):
        await rig.request(
            "network", "delete", f"/networks/{heat.resources(stack)[name]['physical_resource_id']}"
        )
    assert sorted(each.message.split(":")[0] for each in (await refused(rig)).problems) == ["net", "other"]


async def test_another_name_for_a_stack_that_uses_its_own(rig, heat):
    heat.create({"name": value({"get_param": "OS::stack_name"})}, "shop")
    assert (await refused(rig, "shop")).problems[0].suggestion == "Import it as shop."


async def test_hidden_parameters_must_be_given_and_right(rig, heat):
    sections = {"parameters": PASSWORD, "outputs": {"login": {"value": LOGIN}}}
    heat.create(
        {"box": server(user_data=LOGIN)}, STACK, sections=sections, parameters={"password": "sesame1"}
    )

    assert "hidden parameter 'password'" in str(await refused(rig))
    for wrong in ("sesame", "sesame12", "sesame1\n", ""):
        message = str(await refused(rig, password=wrong))
        assert "not the one that Heat used" in message and "sesame" not in message
    assert "no parameter 'pasword'" in str(await refused(rig, password="sesame1", pasword="x"))
    assert (await import_stack(rig, password="sesame1")).warnings == ()


async def test_a_hidden_value_that_nothing_confirms_is_named(rig, heat):
    environment = {"parameter_defaults": {"password": "sesame1"}}
    heat.create(
        {"box": server(user_data=LOGIN)}, STACK, sections={"parameters": PASSWORD}, environment=environment
    )
    [warning] = (await import_stack(rig, password="sesame1")).warnings
    assert "Nothing in Heat confirms the value given for 'password'" in warning


async def test_a_hidden_value_that_gives_other_resources(rig, heat):
    sections = {"parameters": PASSWORD, "conditions": {"on": {"equals": [{"get_param": "password"}, "yes"]}}}
    heat.create(
        {"net": NET["net"] | {"condition": "on"}}, STACK, sections=sections, parameters={"password": "yes"}
    )
    assert "net is in Heat but not in the template" in str(await refused(rig, password="no"))


async def test_a_visible_parameter_cannot_be_changed_on_the_way(rig, heat):
    heat.create(NET, STACK, sections={"parameters": {"size": {"type": "number", "default": 1}}})
    assert "keeps the value" in str(await refused(rig, size="2"))
    assert (await import_stack(rig, size="1")).changes


async def test_a_stack_that_heat_changes_meanwhile(rig, heat):
    stack = heat.create(NET, STACK)

    def grow():
        heat("PUT", stack, {"template": template(NET | {"more": value(1)})}, status=202)
        heat.ends(stack, "UPDATE_COMPLETE")

    with pytest.raises(SetpointError, match="meanwhile"):
        await import_stack(rig, meanwhile=grow)
    assert rig.store.roots() == []


async def test_nothing_is_managed_twice(rig, heat):
    heat.create(NET, "one")
    net_id = heat.resources(heat.create(NET, "two"))["net"]["physical_resource_id"]
    await import_stack(rig, "one")
    await rig.edit("forget", "net")
    await rig.edit("adopt", "net", net_id)

    for heat_stack, name, why in [
        ("two", STACK, "There is a stack 'test' already"),
        ("one", "again", "already managed here, as 'test'"),
        ("two", "two", "already managed, as net of stack test"),
    ]:
        with pytest.raises(InvalidInput, match=why):
            await import_stack(rig, heat_stack, name=name)
    assert [root.name for root in rig.store.roots()] == [STACK]
