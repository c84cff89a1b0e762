"""Everything that the user supplied for one stack. Stored, it is a revision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.model.values import Json

TEMPLATE, ENVIRONMENT = "(template)", "(environment)"
"""The file names given to a request's template and environment, which have none in Heat's API."""
GLOBAL_ENVIRONMENT = "(global environment)"
"""The name of a stack's copy of what it uses from a site's global environments."""


@dataclass(frozen=True)
class Bundle:
    """A stack's input. `files` maps absolute URLs to text; `template` and `environments` are its keys."""

    template: str
    files: Mapping[str, str]
    environments: Sequence[str] = ()
    parameters: Mapping[str, Json] = field(default_factory=dict)
    """Values given directly, which override those of the environments."""
    hidden: Sequence[str] = ()
    """The names of those among them that are secret, whatever the template says."""


def bundle_of(error: Exception) -> Bundle | None:
    """The files read so far, if the error came from reading them."""
    bundle = getattr(error, "bundle", None)
    return bundle if isinstance(bundle, Bundle) else None
