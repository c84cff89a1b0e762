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
    TOKEN_KEY,
    BarbicanType,
    as_text,
    last_part,
    payload_of,
)
from setpoint.resources.barbican.containers import secret_refs
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import Finder
from setpoint.resources.rest_requests import segment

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
        "type": Property("string", required=True, constraints=[AllowedValues([*_TAKES])]),
        "name": TEXT,
        "algorithm": TEXT,
        "bit_length": Property("integer"),
        "mode": TEXT,
        "payload_content_type": TEXT,
        "expiration": EXPIRATION,
        "pass_phrase": Property("string", secret=True),
        "request_type": Property(
            "string", constraints=[AllowedValues(["stored-key", "simple-cmc", "custom"])]
        ),
        "subject_dn": TEXT,
        "source_container_ref": Property("string", refers_to="barbican.container"),
        "ca_id": TEXT,
        "profile": TEXT,
        "request_data": TEXT,
    }
    attributes = {
        **dict.fromkeys(("status", "order_ref", "secret_ref", "container_ref"), Attribute("string")),
        **{name: Attribute("string", live=True, secret=name == "private_key") for name in sorted(_PAYLOADS)},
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
