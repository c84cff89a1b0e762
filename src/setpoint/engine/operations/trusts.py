"""Records the trusts that operations leave behind. Only a service can revoke one, so a command leaves it."""

import uuid

from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Journal
from setpoint.model.operations import StackTrust
from setpoint.model.values import Json


def release_trust(journal: Journal, trust: Json) -> None:
    """Store a trust for revocation, in the commit that ends its use. A caller's own token needs none."""
    if trust and "trust_id" in trust:
        journal.put(StackTrust(id=uuid.uuid4().hex, trust=trust))


def release_all(engine: EngineContext, journal: Journal, *, abandoned: bool) -> None:
    """Release a deleted stack's trust, and the users and projects that Heat made for its guests.

    What is Heat's stays if the stack is only abandoned, since Heat may be given the stack back.
    """
    root_id = engine.tree.root.id
    trust = engine.store.operations.trust(root_id)
    journal.drop(StackTrust(id=root_id, trust=None))
    if not (abandoned and trust and trust.get("of_heat")):
        release_trust(journal, trust)
    for takeover in () if abandoned else engine.store.site.takeovers(root_id).values():
        for leftover in takeover.leftovers:
            journal.put(StackTrust(id=uuid.uuid4().hex, trust=leftover))
