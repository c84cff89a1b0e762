"""Heat's default policy: the role that each action needs, and the types that a caller may use."""

from fnmatch import fnmatchcase

from setpoint.api.errors import Refused
from setpoint.cloud.tenants import Caller

_BY_ROLE = {
    "reader": {
        "actions": "check",
        "build_info": "build_info",
        "events": "index show",
        "resource": "index show metadata signal",
        "software_configs": "index show",
        "software_deployments": "index show metadata",
        "stacks": """
            index detail lookup show template environment files list_outputs show_output preview
            list_snapshots show_snapshot list_resource_types resource_schema list_template_versions
            list_template_functions
        """,
    },
    "member": {
        "actions": "suspend resume cancel_update cancel_without_rollback",
        "resource": "mark_unhealthy",
        "software_configs": "create delete",
        "software_deployments": "create update delete",
        "stacks": """
            create update update_patch preview_update preview_update_patch delete abandon export snapshot
            delete_snapshot restore_snapshot validate_template generate_template
        """,
    },
    "admin": {"service": "index"},
    None: {"stacks": "global_index", "software_configs": "global_index"},
}
ROLE_FOR = {
    f"{noun}:{action}": role
    for role, nouns in _BY_ROLE.items()
    for noun, actions in nouns.items()
    for action in actions.split()
}
"""The role that each action needs. None where nobody is allowed."""

_ADMIN_TYPES = (
    "OS::Blazar::Host",
    "OS::Cinder::*VolumeType",
    "OS::Cinder::QoS*",
    "OS::Keystone::*",
    "OS::Manila::ShareType",
    "OS::Neutron::ProviderNet",
    "OS::Neutron::QoS*",
    "OS::Neutron::Segment",
    "OS::Nova::Flavor",
    "OS::Nova::HostAggregate",
    "OS::Octavia::AvailabilityZone*",
    "OS::Octavia::Flavor*",
    "OS::*::Quota",
)


def has_role(caller: Caller, role: str | None) -> bool:
    return any(each.lower() == role for each in caller.login.roles)


def is_admin(caller: Caller) -> bool:
    """Whether the caller is a cloud administrator, who reaches the stacks of every project."""
    return has_role(caller, "admin") and bool(caller.access.is_admin_project)


def sees_secrets(caller: Caller) -> bool:
    return has_role(caller, "member") or has_role(caller, "admin")


def enforce(caller: Caller, action: str) -> None:
    if not has_role(caller, ROLE_FOR[action]):
        raise _forbidden(action)


def may_use(caller: Caller, type_name: str) -> bool:
    return has_role(caller, "admin") or not any(fnmatchcase(type_name, each) for each in _ADMIN_TYPES)


def enforce_type(caller: Caller, type_name: str) -> None:
    if not may_use(caller, type_name):
        raise _forbidden(f"resource_types:{type_name}")


def _forbidden(action: str) -> Refused:
    return Refused(403, f"You are not authorized to use {action}.", "Forbidden")
