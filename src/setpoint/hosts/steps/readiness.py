"""The `Ready` condition, which sums up the others."""

from setpoint.hosts.conditions import Kind
from setpoint.hosts.spec import HostSpec
from setpoint.hosts.status import HostStatus


def sum_up(spec: HostSpec, status: HostStatus) -> None:
    conditions = status.conditions
    if spec.terminating:
        conditions.set(Kind.TERMINATING, True, "Terminating", "The host is being retired")
    else:
        conditions.pop(Kind.TERMINATING, None)
    by_priority = (
        ("Offboarded", conditions.is_true(Kind.OFFBOARDED), "The host has been removed from the cloud"),
        ("Terminating", spec.terminating, "The host is being retired"),
        ("Onboarding", conditions.is_true(Kind.ONBOARDING), conditions.message(Kind.ONBOARDING)),
        ("Evicting", conditions.is_true(Kind.EVICTING), conditions.message(Kind.EVICTING)),
        ("Evicted", status.evicted, "The host is disabled and empty"),
        ("Maintenance", status.in_maintenance, f"Maintenance: {spec.reason or spec.maintenance or 'ending'}"),
        ("Maintenance", conditions.is_true(Kind.DISABLED), conditions.message(Kind.DISABLED)),
        ("Onboarding", conditions.reason(Kind.ONBOARDING) == "Aborted", conditions.message(Kind.ONBOARDING)),
        ("Ready", True, "The host is ready"),
    )
    reason, message = next((reason, message) for reason, holds, message in by_priority if holds)
    conditions.set(Kind.READY, reason == "Ready", reason, message)
