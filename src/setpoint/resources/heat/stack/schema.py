"""The properties and attributes of OS::Heat::Stack, wherever it runs."""

from setpoint.model.resource_type import REMOTE_TEMPLATE
from setpoint.model.schema import Attribute, Property

_CONTEXT = {
    "region_name": Property("string", "The region for the stack, if not its parent's."),
    "credential_secret_id": Property(
        "string",
        "A Barbican secret with the `auth_type` and `auth` for another cloud, as JSON.",
        updatable=True,
    ),
    "ca_cert": Property(
        "string",
        "The PEM certificate of the authority that the other cloud's TLS is checked by.",
        updatable=True,
    ),
    "insecure": Property(
        "boolean",
        "Whether to skip the check of the other cloud's TLS certificates.",
        default=False,
        updatable=True,
    ),
}
PROPERTIES = {
    "context": Property(
        "map", "Where the stack goes, if in another region or cloud.", updatable=True, properties=_CONTEXT
    ),
    "template": Property(
        "string", "The text of the stack's template, usually from `get_file`.", required=True, updatable=True
    ),
    "timeout": Property("integer", "Minutes that the stack may take before it fails.", updatable=True),
    "parameters": Property("map", "Values for the template's parameters.", default={}, updatable=True),
}
ATTRIBUTES = {
    "stack_name": Attribute("string", "The name that was generated for the stack."),
    "outputs": Attribute("map", "The stack's outputs, by name.", follows=[*PROPERTIES, REMOTE_TEMPLATE]),
}
