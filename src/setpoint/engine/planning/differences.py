"""The changed properties of a resource, as a plan may show them."""

from collections.abc import Iterator

from setpoint.engine.planning.candidates import Candidate
from setpoint.engine.planning.pins import unpin
from setpoint.engine.planning.wanted import Wanted
from setpoint.model.plans import Difference
from setpoint.model.resource_type import Effect
from setpoint.model.values import MASK, displayable, is_known


def differences_of(wanted: Wanted, candidate: Candidate) -> Iterator[Difference]:
    if not candidate.effects:
        return
    instance = candidate.instance
    before = unpin(wanted.type.properties, {**instance.properties, **candidate.drift}, instance.pins)
    for key, effect in sorted(candidate.effects.items()):
        secret = key in wanted.secret_keys or key in instance.secret_keys
        old, new = (MASK, MASK) if secret else (before.get(key), displayable(wanted.properties.get(key)))
        known = is_known(candidate.properties.get(key))
        yield Difference(key, old, new, min(effect, Effect.REPLACE).name.lower(), known)
