"""Records the trusts that operations leave behind. Only a service can revoke one, so a command leaves it."""

import uuid

from setpoint.engine.runtime.journal import Journal
from setpoint.model.operations import StackTrust
from setpoint.model.values import Json


def release_trust(journal: Journal, trust: Json) -> None:
    """Store a trust for revocation, in the commit that ends its use. A caller's own token needs none."""
    if trust and "trust_id" in trust:
        journal.put(StackTrust(id=uuid.uuid4().hex, trust=trust))
