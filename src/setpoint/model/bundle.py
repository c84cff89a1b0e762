"""Everything that the user supplied for one stack. Stored, it is a revision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.model.values import Json

TEMPLATE, ENVIRONMENT = "(template)", "(environment)"
"""The names in a bundle of what has none in Heat's API."""


@dataclass(frozen=True)
class Bundle:
    """`template` and `environments` are keys of `files`, which maps absolute URLs to text as it was read."""

    template: str
    files: Mapping[str, str]
    environments: Sequence[str] = ()
    parameters: Mapping[str, Json] = field(default_factory=dict)
    """These win over the environments' values."""


def bundle_of(error: Exception) -> Bundle | None:
    """The files read so far, if the error came from reading them."""
    bundle = getattr(error, "bundle", None)
    return bundle if isinstance(bundle, Bundle) else None
