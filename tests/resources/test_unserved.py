"""A type that no supported release serves is valid, as in Heat, and a plan refuses it with the reason."""

import re

import pytest

from setpoint.model.problems import InvalidInput
from setpoint.resources.unserved import REASONS
from tests.support.rig import actions, bundle
from tests.support.samples import resource
from tests.support.templates import checked, hot


@pytest.mark.parametrize("name", REASONS)
def test_validation_warns_with_the_reason(name):
    report = checked(hot(resources={"it": resource(name, anything=1)}))
    assert [(each.warning, REASONS[name] in each.message) for each in report.problems] == [(True, True)]


async def test_a_plan_refuses_it_unless_it_is_mapped(rig):
    name = "OS::Neutron::Firewall"
    with pytest.raises(InvalidInput, match=re.escape(REASONS[name])):
        await rig.plan({"it": resource(name)})
    mapped = bundle({"it": resource(name)}, environment={"resource_registry": {name: "OS::Heat::None"}})
    assert actions(await rig.plan(mapped)) == {"it": "create"}
