"""OS::Cinder::EncryptedVolumeType"""

from collections.abc import Mapping

from setpoint.model.capabilities import ImplicitDependencies
from setpoint.model.cloud import NotFound
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json
from setpoint.resources.cinder.base_setting import CinderSetting
from setpoint.resources.rest_finders import ByUniqueKey


class EncryptedVolumeType(CinderSetting, ImplicitDependencies):
    """The encryption of a volume type. It has the id of that type."""

    name = "OS::Cinder::EncryptedVolumeType"
    properties = {
        "provider": Property(
            "string", "The encryption format, such as `luks`.", required=True, updatable=True
        ),
        "control_location": Property(
            "string",
            "Whether the compute host (`front-end`) or the storage (`back-end`) encrypts.",
            default="front-end",
            updatable=True,
            constraints=[AllowedValues(["front-end", "back-end"])],
        ),
        "cipher": Property(
            "string",
            "The cipher and its mode, in dm-crypt's spelling.",
            updatable=True,
            constraints=[AllowedValues(["aes-xts-plain64", "aes-cbc-essiv"])],
        ),
        "key_size": Property("integer", "The length of each volume's key, in bits.", updatable=True),
        "volume_type": Property(
            "string",
            "The volume type whose volumes are to be encrypted.",
            required=True,
            refers_to="cinder.vtype",
        ),
    }
    path, envelope, id_field = "/types/{volume_type}/encryption", "encryption", "volume_type_id"
    finder, answers_in_full = ByUniqueKey(), False
    blanks = {"cipher": None, "key_size": None}
    completes = "volume_type"

    def url(self, object_id: str, state: State | None = None) -> str:
        """A type has only one, and Cinder ignores the last step."""
        return f"{self.collection(state)}/provider"

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        item = await context.cloud.volume.get_or_none(self.collection(context))
        return [item] if item else []

    async def fetch_or_none(self, context: ReadContext) -> Json:
        items = await self.candidates(context, {})
        return next((item for item in items if item[self.id_field] == context.id), None)

    async def fetch(self, context: ReadContext) -> Json:
        if (item := await self.fetch_or_none(context)) is None:
            raise NotFound(f"The volume type {context.id} has no encryption", 404)
        return item
