"""What a caller may do: Heat's default rules under the site's own, as oslo.policy judges them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from oslo_config import cfg
from oslo_policy.policy import Enforcer, Rules

from setpoint.cloud.tenants import Caller
from setpoint.model.values import Json

_STACK_USER = "heat_stack_user"


class Policy:
    def __init__(self, rules: Mapping[str, Json]) -> None:
        self._enforcer = Enforcer(cfg.ConfigOpts(), rules=Rules.from_dict(dict(rules)), use_conf=False)
        self.names = frozenset(rules)

    def allows(self, rule: str, target: Mapping[str, str], credentials: dict[str, Json]) -> bool:
        return rule in self.names and bool(self._enforcer.enforce(rule, target, credentials))

    def principal(self, caller: Caller) -> "Principal":
        return Principal(caller.login, caller.user_name, caller.access, self)


@dataclass(frozen=True)
class Principal(Caller):
    """A caller under a policy. It lives as long as its token is cached, and judges each rule once."""

    policy: Policy = field(repr=False)
    _verdicts: dict[str, bool] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def is_admin(self) -> bool:
        """Whether the caller is a cloud administrator, who reaches the stacks of every project."""
        return not self._is_guest and self.policy.allows("context_is_admin", {}, self._credentials(False))

    @cached_property
    def expires_at(self) -> float:
        """When the token expires. keystoneauth would parse that for each request."""
        return expires.timestamp() if (expires := self.access.expires) else math.inf

    def may(self, rule: str) -> bool:
        """As in Heat, the target is the caller's own project, so no rule opens another."""
        if rule not in self._verdicts:
            target, credentials = {"project_id": self.login.project_id}, self._credentials(self.is_admin)
            self._verdicts[rule] = not self._is_guest and self.policy.allows(rule, target, credentials)
        return self._verdicts[rule]

    def may_use(self, type_name: str) -> bool:
        """Whether neither the type's own rule forbids it, nor that of its family, such as `OS::Nova::*`."""
        rules = (f"resource_types:{name}" for name in (type_name, f"{type_name.rpartition('::')[0]}::*"))
        return all(self.may(rule) for rule in rules if rule in self.policy.names)

    @property
    def _is_guest(self) -> bool:
        """Heat's rules for a stack's own users rely on further checks, which only the guests' routes make."""
        return any(role.lower() == _STACK_USER for role in self.login.roles)

    def _credentials(self, is_admin: bool) -> dict[str, Json]:
        login, access = self.login, self.access
        return credentials(
            user_id=login.user_id,
            user=login.user_id,
            user_domain_id=access.user_domain_id,
            project_id=login.project_id,
            tenant=login.project_id,
            project_domain_id=access.project_domain_id,
            roles=sorted(login.roles),
            is_admin_project=bool(access.is_admin_project),
            is_admin=is_admin,
            auth_token_info=access._data,  # Keystone's whole answer, which has no public name.
        )


def credentials(**known: Json) -> dict[str, Json]:
    """What a rule can test. A token is always a project's, and a service's token beside it is not read."""
    absent = ("system_scope", "domain_id", "service_user_id", "service_project_id")
    return dict.fromkeys(absent) | {"roles": [], "service_roles": []} | known
