"""Who disabled a host. Setpoint begins its reasons with its name, so that any state can tell them apart."""

from setpoint.hosts.nova import Record

_MARK = "Setpoint: "
_LONGEST = 255
_NEW_SERVICE = "New compute service disabled due to config option."
FAILED_TEST = "failed its smoke test"
ROLL = "rolling maintenance"
FAILED_ROLL = f"{ROLL}: failed"


def marked(reason: str) -> str:
    return (_MARK + reason.removeprefix(_MARK))[:_LONGEST]


def reason_of(service: Record) -> str:
    """Why the service is disabled, without Setpoint's mark."""
    return str(service.get("disabled_reason") or "").removeprefix(_MARK)


def by_setpoint(service: Record) -> bool:
    return service["status"] == "disabled" and (service["disabled_reason"] or "").startswith(_MARK)


def by_roll(service: Record) -> bool:
    return by_setpoint(service) and reason_of(service).partition(":")[0] == ROLL


def by_another(service: Record) -> bool:
    """Whether someone else disabled it and gave a reason. It may have a fault."""
    return service["status"] == "disabled" and bool(service["disabled_reason"]) and not by_setpoint(service)


def is_new(service: Record) -> bool:
    """Whether it is disabled because it has never been in service."""
    return service["status"] == "disabled" and service["disabled_reason"] in (
        _NEW_SERVICE,
        marked(FAILED_TEST),
    )


def is_off_limits(service: Record) -> bool:
    """Whether onboarding must leave it disabled: someone else did that, and not because it is new."""
    return by_another(service) and not is_new(service)


def is_due(service: Record, reason: str) -> bool:
    """Whether to send a disable request. It overwrites the reason, which must not be someone else's."""
    if service["status"] != "disabled":
        return True
    return bool(reason) and not by_another(service) and service["disabled_reason"] != marked(reason)


def stays_disabled(service: Record) -> str:
    host, reason = service["host"], service["disabled_reason"]
    if by_roll(service):
        return f"{host} stays disabled for a roll ({reason}). That roll, or `hosts enable`, enables it"
    return f"{host} stays disabled, as someone else did that ({reason}). `hosts enable --force` enables it"
