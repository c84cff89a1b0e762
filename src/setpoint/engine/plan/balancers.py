"""The properties that groups set on the resources which they name as their balancers."""

from setpoint.engine.plan.scope import Scope
from setpoint.model.values import Json

SERVING = "serving"
"""The key of a group's data that has the references of the members which should get traffic."""


def set_by_groups(scope: Scope, balancer: str) -> dict[str, list[Json]]:
    """The group members that a balancer is to serve, by property. Empty until a group has listed some."""
    members: dict[str, list[Json]] = {}
    for name, kind in scope.groups_with_balancers.items():
        # A group that is being replaced serves until its successor does.
        stored = scope.observer.engine.tree.instances(scope.stack_id, name)
        group = next((each for each in stored if SERVING in each.data), None)
        if group and balancer in kind.balancers(group.properties):
            members.setdefault(kind.members_property, []).extend(group.data[SERVING])
    return members
