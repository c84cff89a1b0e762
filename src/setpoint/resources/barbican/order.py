"""OS::Barbican::Order"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.marks import Clues, Listed
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources import listings
from setpoint.resources.barbican.base import (
    EXPIRATION,
    TEXT,
    BarbicanType,
    as_text,
    last_part,
    payload_of,
)
from setpoint.resources.barbican.containers import secret_refs
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import Finder
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import TOKEN_KEY

_OF_KEYS = ("name", "algorithm", "bit_length", "mode", "payload_content_type", "expiration")
_TAKES = {
    "key": _OF_KEYS,
    "asymmetric": (*_OF_KEYS, "pass_phrase"),
    "certificate": (
        *("name", "request_type", "subject_dn", "source_container_ref"),
        *("ca_id", "profile", "request_data"),
    ),
}
_PAYLOADS = frozenset({"public_key", "private_key", "certificate", "intermediates"})


class _InMeta(Finder):
    """An order keeps whatever its `meta` is given."""

    carries_token = True

    async def create(self, kind: RestType, context: Context, body: dict[str, Json]) -> str:
        return await kind.post(context, body | {"meta": body["meta"] | {TOKEN_KEY: context.token}})

    async def find(self, kind: RestType, context: ReadContext) -> Sequence[str]:
        orders = await kind.candidates(context, {"meta": context.token})
        return [order["order_ref"] for order in orders if order["meta"].get(TOKEN_KEY) == context.token]

    def cleaned(self, item: Mapping[str, Json], token: str) -> dict[str, Json]:
        hidden = (TOKEN_KEY, "passphrase", "pass_phrase")
        return {**item, "meta": {key: value for key, value in item["meta"].items() if key not in hidden}}


class Order(BarbicanType):
    """Has Barbican generate a key or a key pair. As in Heat, those stay when the order is deleted."""

    name = "OS::Barbican::Order"
    properties = {
        "type": Property(
            "string",
            "`key` for a symmetric key, or `asymmetric` for a pair; `certificate` is refused.",
            required=True,
            constraints=[AllowedValues([*_TAKES])],
        ),
        "name": TEXT.described("The name of what is generated, itself generated if left out."),
        "algorithm": TEXT.described("The algorithm that the key is for, such as `aes` or `rsa`."),
        "bit_length": Property("integer", "The key's length in bits."),
        "mode": TEXT.described("The cipher mode that is recorded with the key, such as `cbc`."),
        "payload_content_type": TEXT.described("The media type in which the key is stored."),
        "expiration": EXPIRATION,
        "pass_phrase": Property("string", "Encrypts the private key of an `asymmetric` order.", secret=True),
        "request_type": Property(
            "string",
            "For certificate orders, which are refused.",
            constraints=[AllowedValues(["stored-key", "simple-cmc", "custom"])],
        ),
        "subject_dn": TEXT.described("For certificate orders, which are refused."),
        "source_container_ref": Property(
            "string", "For certificate orders, which are refused.", refers_to="barbican.container"
        ),
        "ca_id": TEXT.described("For certificate orders, which are refused."),
        "profile": TEXT.described("For certificate orders, which are refused."),
        "request_data": TEXT.described("For certificate orders, which are refused."),
    }
    attributes = {
        "status": Attribute("string", "How far Barbican has got, such as `ACTIVE`."),
        "order_ref": Attribute("string", "The order's own URL."),
        "secret_ref": Attribute("string", "The URL of the generated key, for the type `key`."),
        "container_ref": Attribute(
            "string", "The URL of the generated pair's container, for the type `asymmetric`."
        ),
        "certificate": Attribute(
            "string", "Null, unless the order's container has a certificate.", live=True
        ),
        "intermediates": Attribute(
            "string", "Null, unless the order's container has a certificate chain.", live=True
        ),
        "private_key": Attribute("string", "The private half of a generated pair.", live=True, secret=True),
        "public_key": Attribute("string", "The public half of a generated pair.", live=True),
    }
    path, id_field = "/orders", "order_ref"
    finder = _InMeta()
    unreadable = ("pass_phrase",)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await listings.matching(self, cloud, [{"meta": f"{clues.mark}%"}])

    # Barbican ignores any other spelling, and leaves the private key in the clear.
    renamed = {"pass_phrase": "passphrase"}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if not is_known(kind := properties["type"]):
            return
        if kind != "certificate" and None in (properties["algorithm"], properties["bit_length"]):
            yield Objection(f"An order of type {kind} needs 'algorithm' and 'bit_length'")
        if kind == "certificate" and properties["profile"] and not properties["ca_id"]:
            yield Objection("'profile' needs 'ca_id'", ("profile",))
        for key, value in properties.items():
            if key not in ("type", *_TAKES[kind]) and value is not None:
                yield Objection(f"An order of type {kind} takes no '{key}'", (key,))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["type"] == "certificate":
            yield Objection("Barbican no longer takes orders for certificates", ("type",))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        meta = super().body(state, properties)
        return {"type": meta.pop("type"), "meta": meta}

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        made = ((noun, context.observed.get(f"{noun}_ref")) for noun in ("secret", "container"))
        return [Cascaded(noun, ref, holds_data=True, stays=True) for noun, ref in made if ref]

    async def when_ready(self, context: Context, item: Json) -> Json:
        try:
            return await super().when_ready(context, item)
        except Failed as failure:
            if reason := (await self.fetch_or_none(context) or {}).get("error_reason"):
                raise Failed(f"{failure}: {context.quoted(reason)}") from None
            raise

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if not (wanted & _PAYLOADS and item.get("container_ref")):
            return {}
        barbican, found = self.api(context.cloud), {}
        container = await barbican.get(f"/containers/{segment(last_part(item['container_ref']))}")
        for name, reference in secret_refs(container).items():
            if name in wanted:
                secret = await barbican.get(f"/secrets/{segment(last_part(reference))}")
                found[name] = as_text(await payload_of(context.cloud, secret))
        return found

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """What it has generated is not captured by itself."""
        meta = {key: value for key, value in item["meta"].items() if key in _TAKES.get(item["type"], ())}
        attributes: dict[str, Sequence[Json]] = {
            item[key]: (key,) for key in ("secret_ref", "container_ref") if item.get(key)
        }
        if reference := item.get("container_ref"):
            container = await self.api(project.cloud).get_or_none(
                f"/containers/{segment(last_part(reference))}"
            )
            attributes |= dict.fromkeys(secret_refs(container or {}).values(), ())
        properties = self.written({**meta, "type": item["type"]})
        return replace(plain, name=meta.get("name") or "", properties=properties, attributes=attributes)
