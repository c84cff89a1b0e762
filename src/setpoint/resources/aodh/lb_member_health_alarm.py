"""OS::Aodh::LBMemberHealthAlarm."""

from setpoint.model.schema import Property
from setpoint.resources.aodh.base import COMMON, TEXT, AlarmType


class LBMemberHealthAlarm(AlarmType):
    """Fires when a member of a pool is unhealthy. Aodh repairs it through the orchestration API."""

    name = "OS::Aodh::LBMemberHealthAlarm"
    rule_type = "loadbalancer_member_health"
    properties = {
        **COMMON,
        "pool": Property(
            "string",
            "The Octavia pool whose members are watched.",
            required=True,
            updatable=True,
            refers_to="octavia.pool",
        ),
        "stack": Property("string", "The id of the stack in which Aodh repairs members.", required=True),
        "autoscaling_group_id": TEXT.described("The id of the scaling group that made the members."),
    }
    renamed = {"stack": "stack_id"}
