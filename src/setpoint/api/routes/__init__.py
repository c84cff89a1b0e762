"""A module for each of the API's nouns. A path that could also be read as a later one must come first."""

from setpoint.api.routes import (
    actions,
    changes,
    events,
    language,
    lookups,
    resources,
    signals,
    snapshots,
    software,
    stacks,
    status,
)

_MODULES = (
    lookups,
    stacks,
    changes,
    resources,
    events,
    signals,
    actions,
    snapshots,
    software,
    language,
    status,
)
TABLE = sorted(
    (endpoint for module in _MODULES for endpoint in module.route),
    key=lambda endpoint: endpoint.path not in ("/stacks/detail", "/stacks/preview"),
)
