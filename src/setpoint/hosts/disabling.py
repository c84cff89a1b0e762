"""Who disabled a host. Setpoint begins its reasons with its name, so that any state can tell them apart."""

import re

from setpoint.hosts.nova import Record

_MARK = "Setpoint: "
_LONGEST = 255
_NEW_SERVICE = "New compute service disabled due to config option."
FAILED_TEST = "failed its smoke test"
UNDER_TEST = "under test"
_ROLL = re.compile(rf"{_MARK}rolling maintenance (?P<id>[0-9a-f]{{8}})(?P<failed> failed)?(:|$)")


def marked(reason: str) -> str:
    return (_MARK + reason.removeprefix(_MARK))[:_LONGEST]


def reason_of(service: Record) -> str:
    """Why the service is disabled, without Setpoint's mark."""
    return str(service.get("disabled_reason") or "").removeprefix(_MARK)


def by_setpoint(service: Record) -> bool:
    return service["status"] == "disabled" and (service["disabled_reason"] or "").startswith(_MARK)


def roll_reason(roll: str, reason: str, *, failed: bool = False) -> str:
    """It has the roll's id, since Nova is all that two rolls with different states share."""
    return ": ".join(filter(None, (f"rolling maintenance {roll}{' failed' * failed}", reason)))


def _roll_mark(service: Record) -> re.Match[str] | None:
    return _ROLL.match(service["disabled_reason"]) if by_setpoint(service) else None


def by_roll(service: Record) -> str | None:
    """The id of the roll that disabled it."""
    return mark["id"] if (mark := _roll_mark(service)) else None


def roll_at_work(service: Record) -> str | None:
    """The id of the roll that disabled it, unless that has failed on it, and so has let go of it."""
    return mark["id"] if (mark := _roll_mark(service)) and not mark["failed"] else None


def needs_force(service: Record, roll: str = "") -> bool:
    """Whether it is not ours to enable: someone else disabled it, or a roll other than `roll` is at work."""
    return by_another(service) or roll_at_work(service) not in (None, roll)


def is_untested(service: Record) -> bool:
    """Whether it is disabled because its smoke test is unfinished, or has failed."""
    return by_setpoint(service) and reason_of(service) in (UNDER_TEST, FAILED_TEST)


def by_another(service: Record) -> bool:
    """Whether someone else disabled it and gave a reason. It may have a fault."""
    return service["status"] == "disabled" and bool(service["disabled_reason"]) and not by_setpoint(service)


def is_new(service: Record) -> bool:
    """Whether it is disabled because it has never been in service."""
    return is_untested(service) or (
        service["status"] == "disabled" and service["disabled_reason"] == _NEW_SERVICE
    )


def is_off_limits(service: Record) -> bool:
    """Whether onboarding must leave it disabled: someone else did that, and not because it is new."""
    return needs_force(service) and not is_new(service)


def is_due(service: Record, reason: str) -> bool:
    """Whether to send a disable request. It overwrites the reason, which must not be someone else's."""
    if service["status"] != "disabled":
        return True
    if (mark := _ROLL.match(marked(reason))) and by_roll(service) not in (None, mark["id"]):
        return False
    return bool(reason) and not by_another(service) and service["disabled_reason"] != marked(reason)


def stays_disabled(service: Record) -> str:
    host, reason = service["host"], service["disabled_reason"]
    if roll_at_work(service):
        return (
            f"{host} stays disabled for a roll that may be at work on it ({reason}). "
            "That roll, or `hosts enable --force`, enables it"
        )
    if by_roll(service):
        return f"{host} stays disabled for a roll ({reason}). That roll, or `hosts enable`, enables it"
    return f"{host} stays disabled, as someone else did that ({reason}). `hosts enable --force` enables it"
