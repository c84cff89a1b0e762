"""Validation of a template that needs no cloud and no stack."""

from setpoint.model.bundle import Bundle, bundle_of
from setpoint.model.definitions import StackIdentity
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Unknown
from setpoint.resources.catalog import Catalog
from setpoint.template import validation
from setpoint.template.documents import NOT_READ
from setpoint.template.limits import LimitExceeded

ANY_STACK = StackIdentity(Unknown("the stack", "name"), Unknown("the stack", "id"), "0" * 32)


def check_offline(bundle: Bundle) -> None:
    if errors := validation.validate(bundle, Catalog(), ANY_STACK).errors:
        raise InvalidInput(*errors)


def with_the_rest(error: InvalidInput, *, offline: bool, without_parent: bool = False) -> list[Problem]:
    """The error's problems, with those found by validating the files that could be read."""
    problems, bundle = list(error.problems), bundle_of(error)
    if bundle is None or isinstance(error, LimitExceeded):
        return problems
    known = {problem.position for problem in problems}
    others = validation.validate(bundle, Catalog(), ANY_STACK, offline=offline, without_parent=without_parent)
    problems += [p for p in others.problems if p.position not in known and NOT_READ not in p.message]
    return validation.in_order(problems, bundle.files)
