"""AWS::IAM::AccessKey."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.capabilities import Callbacks, SiblingAccess
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Value
from setpoint.resources.aws.iam.user import User, allows
from setpoint.resources.heat.transports import credentials_of


class AccessKey(ResourceType, Callbacks, SiblingAccess):
    """A key with which `cfn-init` and `cfn-hup` read the metadata that its user's policies allow."""

    name = "AWS::IAM::AccessKey"
    local = has_credentials = True
    properties = {
        "Serial": Property("integer", implemented=False),
        "UserName": Property("string", "A reference to the AWS::IAM::User that owns the key.", required=True),
        "Status": Property("string", implemented=False, constraints=[AllowedValues(["Active", "Inactive"])]),
    }
    attributes = {
        "UserName": Attribute("string", "The owner, as the property gave it."),
        "SecretAccessKey": Attribute(
            "string", "The secret with which a guest signs its requests.", secret=True
        ),
    }

    def loses_data(self, state: State) -> str | None:
        return "the generated secret key" if state.made else None

    def attribute(self, state: State, name: str) -> Value:
        return {"UserName": state.properties["UserName"], "SecretAccessKey": credentials_of(state).token}.get(
            name
        )

    def may_read(self, state: State, resource: str, siblings: Mapping[str, State]) -> bool:
        users = (each for each in siblings.values() if each.kind == User.name)
        named = state.properties["UserName"]  # Heat refers to a user by its generated name.
        owner = next((user for user in users if named in (user.physical_id, user.physical_name)), None)
        return owner is not None and allows(owner, resource, siblings)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        imported = await super().inherit(context, heat)
        caveat = "keeps the key that Heat issued, which opens nothing but Heat's API."
        return replace(imported, caveat=None if heat.records else caveat)

    async def create(self, context: Context) -> str:
        user = await context.lookup(context.properties["UserName"])
        if user is None or user.kind != User.name:
            raise Failed(f"UserName must refer to an {User.name}.")
        return credentials_of(context).key
