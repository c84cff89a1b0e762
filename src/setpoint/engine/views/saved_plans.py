"""Saved plans. A file shows the changes for people to read, but only its encrypted part is applied."""

import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from setpoint.engine.preflight.requests import Proposal, Request
from setpoint.engine.views.plans import plan_report
from setpoint.model.cloud import Login
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import write_private
from setpoint.store.keys import Keyring

FORMAT = 2


@dataclass(frozen=True)
class SavedPlan:
    request: Request
    key: str
    fingerprint: Json
    """What planning the request again must give."""
    plan: Plan
    login: Login


def fingerprint(proposal: Proposal) -> Json:
    """Equal for two proposals only if they do the same things to the same stack."""
    changes = sorted(
        [c.resource, c.action.value, c.data_loss, c.digest, list(c.overwrites)] for c in proposal.plan.changes
    )
    return [list(proposal.basis or ()), changes]


def save_plan(path: Path, proposal: Proposal, stack_key: str, login: Login, keyring: Keyring) -> None:
    sealed = keyring.seal(
        msgspec.to_builtins(
            SavedPlan(proposal.request, stack_key, fingerprint(proposal), proposal.plan, login)
        )
    )
    document = {"setpoint_plan": FORMAT, **plan_report(proposal.plan), "sealed": sealed.decode()}
    try:
        write_private(path, json.dumps(document, indent=2).encode() + b"\n")
    except OSError as error:
        raise InvalidInput(f"Cannot write the plan to {path}: {error.strerror}.") from None


def read_plan(path: Path, keyring: Keyring) -> SavedPlan:
    try:
        document = json.loads(path.read_bytes())
        if document["setpoint_plan"] != FORMAT:
            raise InvalidInput(f"{path} was saved by another version of Setpoint. Plan again.")
        return msgspec.convert(keyring.unseal(str(document["sealed"]).encode()), SavedPlan)
    except OSError as error:
        raise InvalidInput(f"Cannot read the plan {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InvalidInput(f"{path} is not a plan saved by `setpoint plan --out`.") from None
    except StoreError:
        raise InvalidInput(f"{path} was altered, or saved with another state file.") from None


def load_plan(path: Path, stack_key: str, login: Login, keyring: Keyring) -> tuple[Request, Json]:
    """The request, and the fingerprint that planning it again must give."""
    saved = read_plan(path, keyring)
    if saved.key != stack_key or saved.login.auth_url != login.auth_url:
        place = f"project {saved.login.project_name} at {saved.login.auth_url} {saved.login.region}".rstrip()
        raise InvalidInput(f"{path} is a plan for stack {saved.request.stack}, in {place}.")
    return saved.request, saved.fingerprint
