"""The properties and attributes of OS::Heat::Stack, wherever it runs."""

from setpoint.model.resource_type import REMOTE_TEMPLATE
from setpoint.model.schema import Attribute, Property

_CONTEXT = {
    "region_name": Property("string"),
    "credential_secret_id": Property("string", updatable=True),
    "ca_cert": Property("string", updatable=True),
    "insecure": Property("boolean", default=False, updatable=True),
}
PROPERTIES = {
    "context": Property("map", updatable=True, properties=_CONTEXT),
    "template": Property("string", required=True, updatable=True),
    "timeout": Property("integer", updatable=True),
    "parameters": Property("map", default={}, updatable=True),
}
ATTRIBUTES = {
    "stack_name": Attribute("string"),
    "outputs": Attribute("map", follows=[*PROPERTIES, REMOTE_TEMPLATE]),
}
