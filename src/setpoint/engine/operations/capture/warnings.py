"""What a user has to know before a capture is stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from setpoint.engine.operations.capture.adopter import Adopter
from setpoint.model.capabilities import Callbacks, HealthChecks
from setpoint.model.groups import ScalableType
from setpoint.model.plans import Action, Change
from setpoint.model.problems import first_few
from setpoint.model.resource_type import ResourceType

_MOST_NAMED = 20


def _some(names: Sequence[str]) -> str:
    return first_few(names, _MOST_NAMED)


def _of_matches(adopter: Adopter, ignored: Collection[str]) -> Iterator[str]:
    yield from (
        f"The {each} service was ignored, so nothing of it was looked at." for each in sorted(ignored)
    )
    caveats = defaultdict(list)
    for path, match in sorted(adopter.matches.items()):
        broken = HealthChecks.of(match.resource.desired.type).broken(match.instance)
        for caveat in (*match.caveats, *([f"is adopted as it is, although {broken}."] if broken else [])):
            caveats[caveat].append(path)
    for caveat, paths in caveats.items():
        yield f"{'Each of ' if paths[1:] else ''}{_some(paths)} {caveat}"


def capture_warnings(adopter: Adopter, ignored: Collection[str]) -> Iterator[str]:
    yield from _of_matches(adopter, ignored)
    unread, marked = defaultdict(list), []
    for path, match in sorted(adopter.matches.items()):
        unread[", ".join(match.instance.unread)].append(path)
        marked += [path] if match.found.token else []
        if match.differences:
            yield f"{path} differs from the template in {', '.join(match.differences)}: see `drift`."
    for keys, paths in unread.items():
        if keys:
            yield (
                f"The template lacks what cannot be read back of {_some(paths)}: {keys}. "
                "A copy lacks it too. Filling it in later replaces nothing."
            )
    if marked:
        yield (
            f"Setpoint made {_some(marked)} for a stack that this state does not have. If another state "
            "manages that stack, do not go on. If its state is lost, `capture -t` finds them by its template."
        )


def recovery_warnings(
    adopter: Adopter,
    strays: Sequence[tuple[str, str]],
    next_changes: Sequence[Change],
    ignored: Collection[str],
) -> Iterator[str]:
    yield from _of_matches(adopter, ignored)
    absent, generated, groups = [], [], []
    for path, resource in sorted(adopter.missing.items()):
        kind = resource.desired.type
        if isinstance(kind, ScalableType):
            groups.append(path)
        elif kind.local and _secrets(kind):
            generated.append(f"the {_secrets(kind)[0]} of {path}")
        elif not kind.local:
            absent.append(path)
    if generated:
        yield (
            f"These generated values are gone: {_some(generated)}. The next `up` makes new ones, and "
            "sends them only where a property can change in place. Guests keep the old ones."
        )
    for path, match in sorted(adopter.matches.items()):
        kind = match.resource.desired.type
        for name in (each for each in _secrets(kind) if not kind.attribute(match.instance, each)):
            yield f"If {path} had a generated {name}, that is gone."
    resources = {**adopter.missing, **{path: each.resource for path, each in adopter.matches.items()}}
    if guests := sorted(
        path
        for path, each in resources.items()
        if Callbacks.of(each.desired.type).calls_back(each.desired.properties)
    ):
        yield (
            f"The credentials with which guests call {_some(guests)} are gone. What waits for a guest will "
            "wait again: answer for it with `setpoint signal`."
        )
    if groups:
        yield (
            f"The members of {_some(groups)} depend on values that are gone, and cannot be found. "
            "`up` stops at any that still exist."
        )
    if absent:
        yield f"No object was found for {_some(absent)}, so the next `up` creates that."
    if strays:
        listed = _some([f"{kind} {id_}" for kind, id_ in strays])
        yield (
            f"These have the stack's mark, and no resource: {listed}. --match PATH=ID adopts one. "
            "If it has replaced an object that the state still has, `forget` that first."
        )
    for change in next_changes:
        if change.action in (Action.REPLACE, Action.DELETE):
            yield f"The next `up` would {change.action} {change.resource}: {change.reason}."


def _secrets(kind: ResourceType) -> list[str]:
    """The attributes that only the state had."""
    return [name for name, each in kind.attributes.items() if each.secret and not each.live]
