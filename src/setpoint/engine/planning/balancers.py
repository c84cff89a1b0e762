"""The `Instances` of a resource that a group names as its balancer. They are the group's to set."""

from weakref import WeakKeyDictionary

from setpoint.engine.planning.scope import Scope
from setpoint.model.groups import GroupType
from setpoint.model.values import Json

INSTANCES = "Instances"
SERVING = "serving"
"""The key of a group's data that has the references of the members which should get traffic."""

_groups: WeakKeyDictionary[Scope, dict[str, GroupType]] = WeakKeyDictionary()


def served_by(scope: Scope, balancer: str) -> list[Json] | None:
    """None unless some group has told it of its members."""
    if scope not in _groups:
        types = {name: each.type for name, each in scope.definition.resources.items()}
        _groups[scope] = {
            name: each for name, each in types.items() if isinstance(each, GroupType) and each.balancers_key
        }
    lists = []
    for name, kind in _groups[scope].items():
        # A group that is being replaced serves until its successor does.
        stored = scope.observer.setting.tree.instances(scope.stack_id, name)
        told = [each for each in stored if SERVING in each.data][:1]
        lists += [each.data[SERVING] for each in told if balancer in kind.balancers(each.properties)]
    return [member for listed in lists for member in listed] if lists else None
