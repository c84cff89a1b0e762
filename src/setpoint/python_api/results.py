"""The Python API's classes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from setpoint.client.requests import ChangeOptions
from setpoint.engine.preflight.requests import Proposal
from setpoint.engine.views.plans import outputs_report
from setpoint.model.cloud import Login
from setpoint.model.drift import Drift
from setpoint.model.problems import SetpointError
from setpoint.model.retirement import registry_entries

FileName: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Cloud:
    """Where to work. Each field means what the command's option of that name does."""

    os_cloud: str | None = None
    sandbox: bool = field(default=False, kw_only=True)
    state: FileName | None = field(default=None, kw_only=True, repr=False)
    signal_url: str | None = field(default=None, kw_only=True)
    signal_listen: str | None = field(default=None, kw_only=True)
    stacks_file: FileName | None = field(default=None, kw_only=True)
    """Unlike the command, the Python API reads none unless it is named."""
    policy_command: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Change:
    resource: str
    action: str
    reason: str
    data_loss: bool
    disruption: str | None = None
    type: str = ""
    before: dict[str, Any] | None = field(default=None, hash=False)
    after: dict[str, Any] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Plan:
    """What `plan` found, and all that `apply` may do."""

    stack: str
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]
    blockers: tuple[str, ...]
    cloud_name: str
    region: str
    project_id: str
    project_name: str
    drift: tuple[Drift, ...] = field(hash=False)
    outputs: dict[str, dict[str, Any]] = field(hash=False)
    resource_registry: dict[str, dict[str, str]] = field(hash=False)
    """If retired types block it: the entries that map them to `successors`, and to `placeholders`."""
    _cloud: Cloud = field(repr=False)
    _proposal: Proposal = field(repr=False)


class Plans(dict[str, Plan]):
    """What `plan_all` found, by stack."""

    _cloud: Cloud
    _options: Mapping[str, ChangeOptions]
    _proposals: dict[str, Proposal]
    _destroys: bool


class OperationFailed(SetpointError):
    """The stack is left in `status`. `failures` has the reason for each resource's path."""

    def __init__(self, message: str, status: str, failures: Mapping[str, str]) -> None:
        super().__init__(message)
        self.status, self.failures = status, failures


FROM_THE_ENVIRONMENT = Cloud()


def public_plan(proposal: Proposal, login: Login, cloud: Cloud) -> Plan:
    found = proposal.plan
    changes = (
        Change(
            each.resource,
            each.action.value,
            each.reason,
            each.data_loss,
            each.disruption,
            each.resource_type,
            each.before,
            each.after,
        )
        for each in found.changes
    )
    warnings = (
        *(problem.message for problem in proposal.problems),
        *found.warnings,
        *login.source.warnings(),
    )
    place = (login.source.cloud_name or login.auth_url, login.region, login.project_id, login.project_name)
    return Plan(
        proposal.request.stack,
        tuple(changes),
        warnings,
        found.blockers,
        *place,
        found.drift,
        outputs_report(found),
        registry_entries(found.blocker_codes),
        cloud,
        proposal,
    )
