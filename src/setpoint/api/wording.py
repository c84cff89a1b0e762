"""Problems as the API words them.

A template that came as JSON has no lines to point to, so a problem is placed by its keys, as in Heat. A few
phrases are Heat's own, because its clients, its tests or tenants' scripts look for them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.errors import Refused
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json
from setpoint.template.library import readable_documents
from setpoint.template.limits import LimitExceeded
from setpoint.template.source import Map, Seq

_MOST_PROBLEMS = 10
_ERROR_TYPES = {
    "unavailable type": "ResourceTypeUnavailable",
    "unknown version": "InvalidTemplateVersion",
    "no value": "UserParameterMissing",
    "immutable": "ImmutableParameterModified",
}
_PHRASES = {
    "facade property": "Required property {} for facade {} missing in provider",
    "facade attribute": "Attribute {} for facade {} missing in provider",
    "immutable": "The following parameters are immutable and may not be updated: {}",
}


@contextmanager
def explained(call: Call, bundle: Bundle) -> Iterator[None]:
    """Turn the problems of this bundle into an answer."""
    try:
        yield
    except InvalidInput as error:
        problems = [problem for problem in error.problems if not problem.warning]
        for problem in problems:
            if problem.code[:1] == ("unavailable type",):
                policy.enforce_type(call.caller, problem.code[1])
        kinds = (
            _ERROR_TYPES[each.code[0]] for each in problems if each.code and each.code[0] in _ERROR_TYPES
        )
        usual = "RequestLimitExceeded" if isinstance(error, LimitExceeded) else "StackValidationFailed"
        raise Refused(400, describe(problems, bundle), next(kinds, usual)) from None


def describe(problems: Sequence[Problem], bundle: Bundle) -> str:
    places = _Places(bundle)
    # Like Heat, say nothing of what follows from a misspelt section.
    problems = [each for each in problems if each.code[:1] == ("unknown section",)] or problems
    lines = [_remote_line(problem) or _line(problem, places) for problem in problems[:_MOST_PROBLEMS]]
    more = len(problems) - len(lines)
    return "\n".join([*lines, *([f"And {more} more."] if more else [])])


def _remote_line(problem: Problem) -> str | None:
    match problem.code:
        case ("no orchestration", place, region):
            why = f"public endpoint for orchestration service in {region} region not found"
            return f'Cannot establish connection to Heat endpoint at {place} due to "{why}"'
        case ("refused elsewhere", place, why):
            return f'Failed validating stack template using Heat endpoint at {place} due to "ERROR: {why}"'
    return None


def _line(problem: Problem, places: "_Places") -> str:
    keys, inside = places.keys(problem.position), places.nesting(problem)
    where = inside + ".".join(keys)
    own = " ".join(filter(None, [f"{problem.message.rstrip('.')}.", problem.suggestion]))
    match problem.code:
        case ("no parameter", name) if keys[:1] == ["outputs"] and problem.parents:
            parent = places.resource(problem.parents[-1])
            return f"Error in {parent} output {keys[1]}: The Parameter ({name}) was not provided."
        case ("no parameter", name) if keys[2:3] == ["properties"]:
            said = f"{where.removesuffix('.get_param')}: : The Parameter ({name}) was not provided."
            return f"Property error: : {said} {problem.suggestion or ''}".rstrip()
        case ("not an integer", value) if inside:
            return f"{inside}{'.'.join(keys[:2])}: : Value {value} is not an integer. {own}"
        case (kind, *names) if kind in _PHRASES:
            return _PHRASES[kind].format(*names)
        case ("no value", name) if not inside:
            return f"The Parameter ({name}) was not provided."
        case ("unknown section", name) if (
            not inside and problem.position and problem.position.file == places.root
        ):
            return f"The template section is invalid: {name}"
        case ("unknown version",):
            own = f"The template version is invalid. {own}"
        case ("unavailable type", name, *_):
            own = f"The resource type {name} is not available here."
    at = problem.position
    if at and not keys:  # The file does not parse.
        where = f"{inside}{at.file}, line {at.line}"
    elif at and not inside and at.file != places.root:
        where = f"{at.file}: {where}"
    return f"{where}: {own}" if where else own


class _Places:
    def __init__(self, bundle: Bundle) -> None:
        self.root, self._documents = bundle.template, readable_documents(bundle)

    def keys(self, at: Position | None) -> list[str]:
        document = self._documents.get(at.file) if at else None
        return _keys_to(document.data, (at.line, at.column)) if at and document else []

    def resource(self, at: Position) -> str:
        """The name of the resource at this place, or `0` for a group's members, which are written once."""
        keys = self.keys(at)
        return keys[1] if len(keys) == 2 else "0"

    def nesting(self, problem: Problem) -> str:
        """The way to the problem's stack, such as `resources.web<nested_stack>.resources.0<server.yaml>.`"""
        steps = []
        for parent, inner in zip(problem.parents, [*problem.parents[1:], problem.position], strict=False):
            held = inner.file if inner and inner.file != parent.file else "nested_stack"
            steps.append(f"resources.{self.resource(parent)}<{held}>.")
        return "".join(steps)


def _keys_to(node: Json, target: tuple[int, int]) -> list[str]:
    """The keys that lead to a position: at each level, the last item that starts no later than it."""
    if isinstance(node, Map):
        starts: list[tuple[Position, Json]] = [(node.key_at(key), key) for key in node]
    else:
        starts = [(node.at(index), index) for index in range(len(node))] if isinstance(node, Seq) else []
    earlier = [((at.line, at.column), key) for at, key in starts if (at.line, at.column) <= target]
    if not earlier:
        return []
    key = max(earlier, key=lambda pair: pair[0])[1]
    return [str(key), *_keys_to(node[key], target)]
