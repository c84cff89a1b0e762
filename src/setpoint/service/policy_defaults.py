"""The policy's rules where a site gives none. They have Heat's names, and Heat's meaning, with exceptions.

The role `_member_`, which older clouds give in place of `member`, counts as that. Nothing is granted to a
stack's own users, since guests have their own way in. And a reader may not signal, which can shrink a group.
"""

SECRETS = "setpoint:secrets"
"""Who is shown secrets where Heat shows them. The rule is Setpoint's own."""

_IN_PROJECT = "project_id:%(project_id)s"
_MEMBER = f"(role:member or role:_member_) and {_IN_PROJECT}"
_READER = f"(role:reader or role:_member_) and {_IN_PROJECT}"

_FOR_READERS = {
    "actions": "check",
    "build_info": "build_info",
    "events": "index show",
    "resource": "index show metadata",
    "software_configs": "index show",
    "software_deployments": "index show metadata",
    "stacks": """
        index detail lookup show template environment files list_outputs show_output preview
        list_snapshots show_snapshot list_resource_types resource_schema list_template_versions
        list_template_functions
    """,
}
_FOR_MEMBERS = {
    "actions": "action snapshot suspend resume cancel_update cancel_without_rollback",
    "resource": "mark_unhealthy signal",
    "software_configs": "create delete",
    "software_deployments": "create update delete",
    "stacks": """
        create update update_patch preview_update preview_update_patch delete abandon export snapshot
        delete_snapshot restore_snapshot validate_template generate_template
    """,
}
_TYPES_FOR_ADMINS = {
    "Blazar": "Host",
    "Cinder": "EncryptedVolumeType QoSAssociation QoSSpecs Quota VolumeType",
    "Keystone": "*",
    "Manila": "ShareType",
    "Neutron": """
        ProviderNet QoSBandwidthLimitRule QoSDscpMarkingRule QoSMinimumBandwidthRule QoSMinimumPacketRateRule
        QoSPolicy Quota Segment
    """,
    "Nova": "Flavor HostAggregate Quota",
    "Octavia": "AvailabilityZone AvailabilityZoneProfile Flavor FlavorProfile Quota",
}
_OTHERS = {
    "context_is_admin": "role:admin and is_admin_project:True",
    "project_admin": "role:admin",
    "deny_stack_user": "not role:heat_stack_user",
    "deny_everybody": "!",
    "allow_everybody": "@",
    "service:index": f"role:admin and {_IN_PROJECT}",
    "software_configs:global_index": "rule:deny_everybody",
    "stacks:global_index": "rule:deny_everybody",
    "stacks:update_no_change": "rule:stacks:update_patch",
    # Whoever may change a stack could as well make it print its secrets.
    SECRETS: f"({_MEMBER}) or role:admin or rule:stacks:create or rule:stacks:update",
}


def default_rules(*, enforce_new_defaults: bool) -> dict[str, str]:
    """Without `enforce_new_defaults`, what Heat's deprecated defaults allow is allowed too."""
    by_role = dict.fromkeys(_names(_FOR_READERS), _READER) | dict.fromkeys(_names(_FOR_MEMBERS), _MEMBER)
    types = _names(_TYPES_FOR_ADMINS, "resource_types:OS::{}::{}")
    rules = _OTHERS | by_role | dict.fromkeys(types, "rule:project_admin")
    if enforce_new_defaults:
        return rules
    older = dict.fromkeys(by_role, "rule:deny_stack_user") | {"service:index": "rule:context_is_admin"}
    older |= dict.fromkeys(("stacks:lookup", "resource:metadata", "resource:signal"), "rule:allow_everybody")
    del older["software_deployments:metadata"]
    return rules | {name: f"({rules[name]}) or {check}" for name, check in older.items()}


def _names(table: dict[str, str], pattern: str = "{}:{}") -> list[str]:
    return [pattern.format(group, name) for group, names in table.items() for name in names.split()]
