"""What the types share in describing a project's objects for `capture`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.schema import Property
from setpoint.model.values import Json, Value, leaves

_SECRET_KEY = re.compile(
    r"pass(w|phrase|$|[^a-z])|pwd|psk|secret|token|credential|private|auth|key($|[^a-z])|os-collect-config",
    re.I,
)
_SECRET_VALUE = re.compile(
    r"PRIVATE KEY|://[^/\s:]*:[^@\s]+@|(pass\w*|pwd|secret|token|key|sig|signature)\"?\s*([=:]|%3D)", re.I
)
_PLAIN_WORD = r"(?:(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,12})\d{0,2}|\d{1,5}|[a-zA-Z\d]{1,4})"
_PLAIN_TEXT = re.compile(rf"(?:[ .,:/_=-]|{_PLAIN_WORD}(?![a-zA-Z\d]))*+")
_SECRET_IN_PROSE = re.compile(
    r"(?i:\b(pass(word|wd|phrase)|pwd?|psk|secret|token|pin)\b\W+(is\b|\S*[\d!@#$%^&*]))"
    r"|(?<![\w-])(?![\da-f]{8}-[\da-f]{4}-)[\w-]*?(?=[a-zA-Z\d]{12})[a-zA-Z]*\d+[a-zA-Z]+\d"
)
_KUBERNETES_KEY = re.compile(
    r"(cinder|manila)\.csi\.openstack\.org/|csi\.storage\.k8s\.io/|kubernetes\.io/created-for/"
)
_KUBERNETES_NAME = re.compile(r"kube_(service|ingress)_")
_KUBERNETES_DESCRIPTION = re.compile(
    r"(Floating IP for )?Kubernetes (external service|ingress) |Security Group for \S+ Service LoadBalancer"
    r"|Created by (cluster-api-provider-openstack|OpenStack Cinder CSI driver)"
)


def manager_of(item: Json) -> str | None:
    """The other tool that has made the object, by what its controllers write on theirs."""
    is_marked = (
        any(map(_KUBERNETES_KEY.match, item.get("metadata") or ()))
        or _KUBERNETES_NAME.match(item.get("name") or "")
        or _KUBERNETES_DESCRIPTION.match(item.get("description") or "")
    )
    return "Kubernetes" if is_marked else None


async def in_neutron(project: Project, path: str) -> list[Json]:
    """The project's own objects of one of Neutron's collections."""
    query = {"project_id": project.cloud.login.project_id}
    key = path.rpartition("/")[2].replace("-", "_")
    return await project.cloud.network.listing(path, key, query) if project.offers("network") else []


def without_defaults(schema: Property, value: Value) -> Value:
    """The value as a person would write it. None if there is nothing to write."""
    if isinstance(value, dict) and schema.properties is not None:
        inner = ((key, without_defaults(item, value.get(key))) for key, item in schema.properties.items())
        value = {key: each for key, each in inner if each is not None}
    elif isinstance(value, list) and schema.items and schema.items.properties is not None:
        value = [without_defaults(schema.items, each) or {} for each in value]
    return None if schema.asks_nothing(value) and not schema.required else value


def set_only(**properties: Value) -> dict[str, Value]:
    return {key: value for key, value in properties.items() if value not in (None, "", [], {})}


def holds_secret(value: Json) -> bool:
    """Whether a key or a text, at any depth, looks like a secret's."""
    if isinstance(value, dict):
        return any(_SECRET_KEY.search(str(key)) or holds_secret(each) for key, each in value.items())
    return (
        any(map(holds_secret, value)) if isinstance(value, list) else bool(_SECRET_VALUE.search(str(value)))
    )


def public_part(metadata: Mapping[str, Json]) -> dict[str, Json]:
    """The entries that a file may have: plain words and small numbers, under keys that suggest no secret."""
    return {
        key: each
        for key, each in sorted(metadata.items())
        if _is_plain(each) and not holds_secret({key: each})
    }


def _is_plain(value: Json) -> bool:
    return all(_PLAIN_TEXT.fullmatch(each) for each in leaves(value) if isinstance(each, str))


def with_public_description(found: Found) -> Found:
    """The object without its description, if that names a secret or has a word that looks random."""
    properties, specs = dict(found.properties), dict(found.properties.get("value_specs") or {})
    text = properties.pop("description", None) or specs.pop("description", None)
    if not (isinstance(text, str) and (holds_secret(text) or _SECRET_IN_PROSE.search(text))):
        return found
    properties.pop("value_specs", None)
    return replace(
        found,
        properties=properties | set_only(value_specs=specs),
        caveats=[*found.caveats, "keeps its description, which may hold a secret and so is not written."],
    )


def withheld(metadata: Mapping[str, Json], noun: str = "metadata") -> Iterator[str]:
    """The caveat for `public_part`."""
    if keys := sorted(metadata.keys() - public_part(metadata).keys()):
        yield f"keeps its {noun} {', '.join(keys)}, which may be secret and so is not written."
