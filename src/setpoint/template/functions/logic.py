"""`if`, and the functions that conditions are made of."""

import math
from functools import partial

from setpoint.model.groups import Facts
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Unknown, Value, has_secret, reveal
from setpoint.template.expressions import (
    OMITTED,
    Call,
    Expression,
    Function,
    Scope,
    choice,
    evaluate,
    evaluate_item,
    on_values,
)
from setpoint.template.functions.arguments import list_of
from setpoint.template.limits import LimitExceeded
from setpoint.template.values import Refusal, conceal, derive, measure, opened


def _if(call: Call, scope: Scope, facts: Facts) -> Value:
    taken, secret = opened(choice(call, scope))
    branches = [*call.args[1:], OMITTED][:2]
    if isinstance(taken, Unknown):
        outcomes = [_outcome(branch, scope, facts) for branch in branches]
        secret |= measure(outcomes).secret
        return conceal(derive(call.name, [taken, outcomes]), secret)
    value = evaluate_item(branches[0] if taken else branches[1], scope, facts)
    return value if value is OMITTED else conceal(value, secret)


def _outcome(branch: Expression, scope: Scope, facts: Facts) -> Value:
    """What a branch would give. It may never be taken, so its failure is no error yet."""
    try:
        return evaluate_item([branch], scope, facts)
    except LimitExceeded:
        raise
    except InvalidInput as error:
        return str(error)


def _three_arguments(args: Expression) -> None:
    if isinstance(args, list) and len(args) == 2:
        hint = "The last may be left out from heat_template_version wallaby."
        raise Refusal("the value for a false condition is missing", suggestion=hint)
    list_of("[condition, value if true, value if false]", 3)(args)


def _not(call: Call, scope: Scope, facts: Facts, *, listed: bool) -> Value:
    operand = evaluate(call.args[0] if listed else call.args, scope, facts)
    value, secret = opened(scope.condition(operand))
    return conceal(derive(call.name, value) if isinstance(value, Unknown) else not value, secret)


def _not_shape(args: Expression) -> None:
    if args is None:
        raise Refusal("the argument must be a condition")


def _combine(call: Call, scope: Scope, facts: Facts, *, decisive: bool) -> Value:
    """`and` is decided by a false operand and `or` by a true one, whatever else is unknown."""
    seen = []
    for operand in evaluate(call.args, scope, facts):
        seen.append(scope.condition(operand))
        if reveal(seen[-1]) is decisive:
            return conceal(decisive, has_secret(seen))
    found = measure(seen)
    return conceal(derive(call.name, seen) if found.unknown else not decisive, found.secret)


_OPERANDS = list_of("a list of two or more conditions", 2, math.inf)

IF = Function(_if, _three_arguments, branches=True)
IF_OPTIONAL = Function(
    _if, list_of("[condition, value if true, optional value if false]", 2, 3), branches=True
)
EQUALS = Function(on_values(lambda args: args[0] == args[1], fixed=True), list_of("[value, value]", 2))
NOT = Function(partial(_not, listed=False), _not_shape)
CFN_NOT = Function(partial(_not, listed=True), list_of("[condition]", 1))
AND = Function(partial(_combine, decisive=False), _OPERANDS)
OR = Function(partial(_combine, decisive=True), _OPERANDS)
