"""Keeps a group's balancers pointed at the members that are in service."""

from collections.abc import Collection
from functools import partial

from setpoint.engine.apply.members import MemberConverger
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.balancers import SERVING
from setpoint.engine.plan.scope import Scope
from setpoint.engine.state.containers import NESTED_TEMPLATE, declared_type
from setpoint.engine.state.transitions import is_ready
from setpoint.model.groups import BalancedType
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.steps import Failed
from setpoint.model.values import reveal


async def rebalance(
    run: Run,
    scope: Scope,
    group: ResourceInstance,
    converger: type[MemberConverger],
    without: Collection[str] = (),
) -> None:
    """Update the group's balancers, leaving out the members in `without`, which are about to change or go."""
    kind = run.engine.type_of(group)
    if not (isinstance(kind, BalancedType) and (names := kind.balancers(group.properties))):
        return
    serving = [
        each.reference or reveal(run.engine.type_of(each).reference(each))
        for each in run.tree.current(group.physical_id)
        if is_ready(each) and each.name not in without and each.id not in run.tree.leaving
    ]
    if serving == group.data.get(SERVING) and group.status is not Status.IN_PROGRESS:
        return
    for name in names:
        await run.observer.resolve(partial(_check, scope, group, name, kind.members_property))
    group.data = group.data | {SERVING: serving}
    run.journal.put(group)
    async with run.engine.cloud.lock(group.stack_id):  # Groups may share a balancer.
        for name in names:
            if not await converger(run, scope).revisit(name):
                run.check_not_stopped()
                raise Failed(f"Its balancer {name} could not be updated.")


def _check(scope: Scope, group: ResourceInstance, name: str, key: str) -> None:
    if name not in scope.definition.resources:
        raise Failed(f"Its balancer {name!r} is not the name of a resource of the same stack.")
    if name not in scope.edges[group.name]:
        raise Failed(f"Its balancer {name} must be made first, so it cannot depend on the group.")
    kind, inner = declared_type(scope.definition.resources[name]), scope.outcome(name).inner
    if kind is NESTED_TEMPLATE and inner:
        takes_them = key in inner.definition.parameters
    else:
        takes_them = kind.accepts_anything or (key in kind.properties and kind.properties[key].updatable)
    if not takes_them:
        raise Failed(f"Its balancer {name} has no property {key} that can be updated.")
