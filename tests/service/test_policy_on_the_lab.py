"""The default rules, beside those that the lab's Heat registers."""

import json
import subprocess

import pytest

from lab.settings import BIN
from setpoint.service.policy import Policy, credentials
from setpoint.service.policy_defaults import SECRETS, default_rules
from tests.support.shared import require

pytestmark = pytest.mark.lab

ROLES = [["reader"], ["member", "reader"], ["admin", "member", "reader"], ["admin"], ["other"]]
CALLERS = [{"roles": roles, "project_id": "p", "is_admin_project": True} for roles in ROLES]
HEATS_VERDICTS = """
import json, sys
from oslo_config import cfg
from heat.common import policy
cfg.CONF([], default_config_files=[])
enforcer = policy.Enforcer().enforcer
new, callers = json.load(sys.stdin)
cfg.CONF.set_override("enforce_new_defaults", new, "oslo_policy")
names = [name for name in enforcer.registered_rules if not name.startswith("cloudformation:")]
print(json.dumps({n: [bool(enforcer.enforce(n, {"project_id": "p"}, c)) for c in callers] for n in names}))
"""


@pytest.mark.parametrize("new", [True, False], ids=["new defaults", "older defaults"])
def test_every_rule_judges_as_heats_does(new):
    command, given = [require(BIN / "python"), "-c", HEATS_VERDICTS], json.dumps([new, CALLERS])
    heats = json.loads(
        subprocess.run(command, input=given, text=True, capture_output=True, check=True).stdout
    )
    if new:  # The one difference: a signal can shrink a group, so a reader may not send one.
        heats["resource:signal"][ROLES.index(["reader"])] = False
    policy = Policy(default_rules(enforce_new_defaults=new))
    assert heats == {
        name: [policy.allows(name, {"project_id": "p"}, credentials(**each)) for each in CALLERS]
        for name in policy.names - {SECRETS}
    }
