"""OS::Barbican::Secret"""

import base64
from collections.abc import Iterable
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.barbican.base import EXPIRATION, TEXT, BarbicanType, as_text, payload_of
from setpoint.resources.rest_tokens import TOKEN_KEY, token_among

_BINARY = "application/octet-stream"
_NO_METADATA = (400, 403, 404, 405)
"""A login that may not use a secret's metadata does without the mark."""
_KINDS = AllowedValues(["symmetric", "public", "private", "certificate", "passphrase", "opaque"])


class Secret(BarbicanType):
    """A key, a certificate or any other secret, kept encrypted."""

    name = "OS::Barbican::Secret"
    properties = {
        "name": TEXT.described("The secret's name, generated if left out."),
        "payload": Property("string", "The data to keep secret.", secret=True),
        "payload_content_type": Property(
            "string",
            "Whether `payload` is text, as is assumed, or binary.",
            constraints=[AllowedValues(["text/plain", _BINARY])],
        ),
        "payload_content_encoding": Property(
            "string",
            "How a binary `payload` is written in the template.",
            constraints=[AllowedValues(["base64"])],
        ),
        "secret_type": Property(
            "string", "What kind of thing the payload is.", default="opaque", constraints=[_KINDS]
        ),
        "expiration": EXPIRATION,
        "algorithm": TEXT.described("A label for the payload's algorithm, such as `aes`."),
        "bit_length": Property(
            "integer", "A label for the key's length in bits.", constraints=[Range(min=0)]
        ),
        "mode": TEXT.described("A label for the cipher mode, such as `cbc`."),
    }
    attributes = {
        "status": Attribute("string", "Barbican's status for the secret, such as `ACTIVE`."),
        "decrypted_payload": Attribute(
            "string", "The payload as text, or in Base64 if it is not UTF-8.", live=True, secret=True
        ),
    }
    path, id_field = "/secrets", "secret_ref"
    unreadable = ("payload", "payload_content_type", "payload_content_encoding")

    def check(self, properties: Properties) -> Iterable[Objection]:
        payload, content_type = properties["payload"], properties["payload_content_type"]
        encoding = properties["payload_content_encoding"]
        if not is_known([content_type, encoding]):
            return
        if content_type and not payload:
            yield Objection("'payload_content_type' needs 'payload'", ("payload_content_type",))
        elif content_type == _BINARY and not encoding:
            yield Objection(f"{_BINARY} needs 'payload_content_encoding'", ("payload_content_type",))
        elif content_type == _BINARY and is_known(payload) and _stored(properties) is None:
            yield Objection("The payload is not Base64", ("payload",))
        elif encoding and content_type != _BINARY:
            message = f"'payload_content_encoding' needs the 'payload_content_type' {_BINARY}"
            yield Objection(message, ("payload_content_encoding",))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        # Barbican strips it too, and `find` goes by it.
        body["name"] = body["name"].strip() or state.physical_name
        return {"payload_content_type": "text/plain", **body} if "payload" in body else body

    def loses_data(self, state: State) -> str | None:
        return "the secret's payload"

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        found = await super().found(project, item, plain)
        return found and replace(found, lacks=["payload"] if item.get("content_types") else [])

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if "decrypted_payload" not in wanted:
            return {}
        return {"decrypted_payload": as_text(await payload_of(context.cloud, item))}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        """Where the template gives the name, only the metadata can show which stack made it."""
        if update is None and item["name"] != context.physical_name:
            try:
                mark = {"key": TOKEN_KEY, "value": context.token}
                await self.api(context.cloud).post(f"{self.url(context.id)}/metadata", mark)
            except CloudError as error:
                if error.status not in (*_NO_METADATA, 409):  # A conflict is with an earlier try.
                    raise
        return item

    async def unlisted_token(self, cloud: Cloud, physical_id: str) -> str | None:
        try:
            metadata = (await self.api(cloud).get(f"{self.url(physical_id)}/metadata"))["metadata"]
        except CloudError as error:
            if error.status not in _NO_METADATA:
                raise
            return None
        return token_among([metadata.get(TOKEN_KEY, "")])

    async def is_as_sent(self, context: ReadContext, item: Json) -> bool:
        if item.get("creator_id") not in (None, context.data.get("creator")):
            return False
        return await payload_of(context.cloud, item) == _stored(context.properties)

    async def prepare(self, context: Context) -> None:
        context.save(creator=context.cloud.login.user_id)
        await super().prepare(context)


def _stored(properties: Properties) -> bytes | None:
    """What Barbican keeps of the payload."""
    if (payload := properties["payload"]) is None:
        return None
    try:
        text = str(payload).strip()
        return base64.b64decode(text) if properties["payload_content_encoding"] else text.encode()
    except ValueError:
        return None
