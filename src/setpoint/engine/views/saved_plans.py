"""Saved plans. A file shows the changes for people to read, but only its encrypted part is applied."""

import json
from dataclasses import asdict
from pathlib import Path

from setpoint.engine.preflight.proposals import Proposal, Request
from setpoint.engine.views.plans import plan_report
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import write_private
from setpoint.store.keys import Keyring

FORMAT = 1


def fingerprint(proposal: Proposal) -> Json:
    """Equal for two proposals only if they do the same things to the same stack."""
    changes = sorted([c.resource, c.action.value, c.data_loss, c.digest] for c in proposal.plan.changes)
    return [list(proposal.basis or ()), changes]


def save_plan(path: Path, proposal: Proposal, stack_key: str, keyring: Keyring) -> None:
    sealed = keyring.seal(
        {"request": asdict(proposal.request), "key": stack_key, "fingerprint": fingerprint(proposal)}
    )
    document = {"setpoint_plan": FORMAT, **plan_report(proposal.plan), "sealed": sealed.decode()}
    try:
        write_private(path, json.dumps(document, indent=2).encode() + b"\n")
    except OSError as error:
        raise InvalidInput(f"Cannot write the plan to {path}: {error.strerror}.") from None


def load_plan(path: Path, stack_key: str, keyring: Keyring) -> tuple[Request, Json]:
    """The request, and the fingerprint that planning it again must give."""
    try:
        document = json.loads(path.read_bytes())
        if document["setpoint_plan"] != FORMAT:
            raise InvalidInput(f"{path} was saved by a newer Setpoint.")
        saved = keyring.unseal(str(document["sealed"]).encode())
    except OSError as error:
        raise InvalidInput(f"Cannot read the plan {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InvalidInput(f"{path} is not a plan saved by `setpoint plan --out`.") from None
    except StoreError:
        raise InvalidInput(f"{path} was altered, or saved with another state file.") from None
    request = saved["request"]
    if saved["key"] != stack_key:
        raise InvalidInput(
            f"{path} is a plan for stack {request['stack']}, in the project where it was made."
        )
    return Request(**request | {"bundle": Bundle(**request["bundle"])}), saved["fingerprint"]
