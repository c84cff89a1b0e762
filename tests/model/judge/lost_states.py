"""Does `up` stop at the objects that a lost or older state left, and only until it is told to go on?"""

from tests.model.declared import KINDS

MARKED = ("server", "volume", "port", "network", "subnet", "router", "floatingip")
"""The kinds that show their stack whatever they are called."""


def _strays(case):
    """Those that the command has to notice, since it makes an object of their kind."""
    changes = (each for plan in case.run.plans for each in plan["changes"])
    kinds = {KINDS.get(each.get("resource_type")) for each in changes if each["action"] == "create"}
    return [
        each
        for each in case.before.entries.values()
        if each.stray == case.stack and each.kind in kinds.intersection(MARKED)
        if each.marked and each.ever_listed and each.in_service
    ]


def up_stops_at_what_a_lost_state_left(case, ledger):
    if case.verb == "up" and case.operation.looks_first and not case.disturbed:
        for each in _strays(case):
            if not (each.ignored or _is_borrowed(each, case)):
                yield f"duplicate: the plan makes another {each.kind}, and does not stop at {each}"


def _is_borrowed(entry, case):
    return any(row["physical_resource_id"] == entry.id for row in case.before.rows.values())


def up_does_not_stop_at_what_the_state_knows(case, ledger):
    for each in case.before.entries.values():
        if each.id in case.stopped and (each.ignored or (each.owner == case.stack and each.listed)):
            yield f"stopped: at {each}, which was {'ignored before' if each.ignored else 'in the stack'}"


def follow(case, ledger):
    if case.verb in ("up", "destroy") and case.operation.ignores_existing:
        warned = " ".join(each for plan in case.run.plans for each in plan.get("warnings", ()))
        for entry in ledger.entries.values():
            entry.ignored |= bool(entry.stray) and entry.id in warned


RULES = [up_stops_at_what_a_lost_state_left, up_does_not_stop_at_what_the_state_knows]
