"""The site's own policy, global environments and broker, read once as the service starts."""

from dataclasses import dataclass
from pathlib import Path

import structlog

from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import TypeCatalog
from setpoint.service.broker import Broker
from setpoint.service.global_environments import GlobalEnvironments
from setpoint.service.policy import Policy
from setpoint.service.policy_defaults import default_rules
from setpoint.service.policy_files import read_policy
from setpoint.service.settings import Settings
from setpoint.service.site_files import described, files_in

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class Site:
    policy: Policy
    environments: GlobalEnvironments
    broker: Broker | None


def read_site(settings: Settings, catalog: TypeCatalog) -> Site:
    files = [Path(settings.policy_file).expanduser()] if settings.policy_file else []
    files += [file for name in settings.policy_dirs for file in files_in(_folder("policy_dirs", name))]
    defaults = default_rules(enforce_new_defaults=settings.enforce_new_defaults)
    policy, warnings = read_policy(files, defaults, catalog)
    environments = GlobalEnvironments()
    if settings.environment_dir:
        environments = GlobalEnvironments.read(_folder("environment_dir", settings.environment_dir))
    for warning in (*warnings, *environments.warnings):
        log.warning("a setting has no effect", reason=described(warning))
    notifies = settings.notification_url not in ("", "off")
    broker = Broker(settings.notification_url, settings.notification_topics) if notifies else None
    return Site(policy, environments, broker)


def _folder(setting: str, name: str) -> Path:
    if not (folder := Path(name).expanduser()).is_dir():
        raise InvalidInput(f"{setting} names {folder}, which is not a folder.")
    return folder
