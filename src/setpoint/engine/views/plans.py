"""A plan in the JSON shape that users rely on."""

from collections.abc import Iterable
from dataclasses import asdict

from setpoint.model.cloud import Login
from setpoint.model.plans import Plan, Roll
from setpoint.model.removals import Cascaded
from setpoint.model.retirement import registry_entries
from setpoint.model.values import Json


def plan_report(plan: Plan) -> dict[str, Json]:
    changes = [
        {
            "resource": change.resource,
            "action": change.action.value,
            "reason": change.reason,
            "data_loss": change.data_loss,
            "type": change.resource_type,
            "resource_type": change.resource_type,
            "before": change.before,
            "after": change.after,
            "overwrites": list(change.overwrites),
            "loses": change.loses,
            "delete_first": change.delete_first,
            "disruption": change.disruption,
            "cascade": _objects(change.cascade),
            "left_behind": _objects(change.left_behind),
            "differences": [asdict(difference) for difference in change.differences],
            "because_of": list(change.because_of),
            "drags_along": plan.dragged_along.get(change.resource, []),
        }
        for change in plan.changes
    ]
    return {
        "stack": plan.stack,
        "changes": changes,
        "drift": [asdict(each) for each in plan.drift],
        "outputs": outputs_report(plan),
        "protects": list(plan.protects),
        "rolls": [_roll_report(roll) for roll in plan.rolls],
        "warnings": [*plan.template_warnings, *plan.warnings],
        "blockers": list(plan.blockers),
        **({"resource_registry": entries} if (entries := registry_entries(plan.blocker_codes)) else {}),
    }


def outputs_report(plan: Plan) -> dict[str, Json]:
    return {
        each.name: {"action": each.action.value, "before": each.before, "after": each.after}
        for each in plan.outputs
    }


def _objects(objects: Iterable[Cascaded]) -> list[Json]:
    return [{"type": each.noun, "id": each.id} for each in objects]


def _roll_report(roll: Roll) -> dict[str, Json]:
    return {"spares" if key == "surge_members" else key: value for key, value in asdict(roll).items()}


def login_report(login: Login) -> dict[str, Json]:
    """The key `cloud` of a plan's JSON."""
    place = {
        "name": login.source.cloud_name or None,
        "auth_url": login.auth_url,
        "region": login.region,
        "project_id": login.project_id,
        "project_name": login.project_name,
        "overridden_by": list(login.source.overridden_by),
    }
    return {"cloud": place}
