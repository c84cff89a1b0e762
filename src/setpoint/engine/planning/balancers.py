"""The `Instances` of a resource that a group names as its balancer. They are the group's to set."""

from setpoint.engine.planning.scope import Scope
from setpoint.model.values import Json

INSTANCES = "Instances"
SERVING = "serving"
"""The key of a group's data that has the references of the members which should get traffic."""


def served_by(scope: Scope, balancer: str) -> list[Json] | None:
    """None unless some group has told it of its members."""
    lists = []
    for name, kind in scope.groups_with_balancers.items():
        # A group that is being replaced serves until its successor does.
        stored = scope.observer.setting.tree.instances(scope.stack_id, name)
        told = [each for each in stored if SERVING in each.data][:1]
        lists += [each.data[SERVING] for each in told if balancer in kind.balancers(each.properties)]
    return [member for listed in lists for member in listed] if lists else None
