"""Finds the object that a name or an id in a template means."""

import re
from contextlib import suppress
from urllib.parse import quote

from setpoint.cloud import visibility
from setpoint.cloud.absence import NO_REASON
from setpoint.cloud.kinds import KINDS, UNCHECKED, Kind
from setpoint.model.cloud import SANDBOX_URL, Cloud, CloudError, NotFound, Query, UnresolvedName
from setpoint.model.problems import InvalidInput, did_you_mean
from setpoint.model.values import Json

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I)
_IN_DOMAIN = re.compile(r"([^{]+)\{(.*)\}")
_MOST_COMPARED = 100
"""How many of a project's objects are read to suggest a name."""
_OWNED_BY_DOMAINS = {"keystone.group", "keystone.project", "keystone.role", "keystone.user"}


async def resolve(cloud: Cloud, kind_name: str, text: str, anywhere: bool) -> str:
    # To Heat, an empty key name means "no key pair".
    if kind_name in UNCHECKED or (kind_name == "nova.keypair" and not text):
        return text
    if (kind := KINDS.get(kind_name)) is None:
        raise InvalidInput(f"A resource type refers to {kind_name}, which Setpoint cannot look up by name.")
    if cloud.login.auth_url == SANDBOX_URL and not cloud.offers(kind.service):
        needs = f"needs the {kind.service} service, which the sandbox does not have"
        raise CloudError(f"Looking up the {kind.noun} '{text}' {needs}.", kind="EndpointNotFound")
    matches = found = await _search(cloud, kind_name, text, anywhere) if text else []
    if not anywhere and not any(str(match.get(kind.id_field)).lower() == text.lower() for match in found):
        matches = await visibility.seen_by_members(cloud, kind, found)
    if kind_name == "neutron.security_group":
        # Every project has a "default", and an administrator sees them all.
        own = [group for group in matches if group.get("project_id") == cloud.login.project_id]
        matches = own or matches
    if not matches:
        advice = await _elsewhere(cloud, kind, text, found) or await _suggestion(cloud, kind, text, anywhere)
        raise UnresolvedName(f"There is no {kind.noun} '{text}'", advice)
    if kind.keeps_name:
        return text
    ids = sorted({str(match[kind.id_field]) for match in matches})
    if len(ids) > 1:
        raise UnresolvedName(
            f"More than one {kind.noun} is named '{text}'", f"Give its id instead: {_few(ids)}"
        )
    return ids[0]


async def name_of(cloud: Cloud, kind_name: str, text: str) -> str | None:
    if (kind := KINDS.get(kind_name)) is None or not cloud.offers(kind.service):
        return None
    try:
        found = await _search(cloud, kind_name, text, False)
    except CloudError as error:
        if error.status != 403:
            raise
        return None
    return next((each.get(kind.name_field) or None for each in found), None)


def _few(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")


async def _search(cloud: Cloud, kind_name: str, text: str, anywhere: bool) -> list[Json]:
    """The objects with this id or, failing that, this name. Heat also prefers the id."""
    kind = KINDS[kind_name]
    if kind.search == "reference":
        return await _fetch(cloud, kind, text.rstrip("/").rpartition("/")[2])
    if kind.search == "path":
        return await _fetch(cloud, kind, text)
    if kind.search == "catalog":
        items = await _listing(
            cloud, kind, {"is_public": "None"} if anywhere and kind.may_be_private else None
        )
        if kind_name == "nova.host":
            return [item for item in items if text in item[kind.name_field]]
        with_id = [item for item in items if str(item.get(kind.id_field)) == text]
        named = [item for item in items if item.get(kind.name_field) == text]
        # A listing leaves out what is disabled, or private to another project.
        return with_id or named or await _fetch(cloud, kind, text)

    query: dict[str, str] = {}
    if kind_name in _OWNED_BY_DOMAINS and (scoped := _IN_DOMAIN.fullmatch(text)):
        text, query["domain_id"] = scoped[1], await cloud.resolve("keystone.domain", scoped[2])
    # Keystone's ids can be any text: "default", or a hash for a user from LDAP.
    if (_UUID.fullmatch(text) or kind.service == "identity") and (found := await _fetch(cloud, kind, text)):
        return found
    items = await _listing(cloud, kind, {**query, kind.name_field: _name_filter(kind_name, text)})
    return [item for item in items if _same_name(kind, item.get(kind.name_field), text)]


def _name_filter(kind_name: str, text: str) -> str:
    if kind_name == "nova.server":
        return f"^{re.escape(text)}$"
    # Glance reads what comes before a colon as an operator.
    return f"eq:{text}" if kind_name == "glance.image" and ":" in text else text


def _same_name(kind: Kind, name: str | None, text: str) -> bool:
    """Compare names as Heat does: with case, except in Neutron and Glance.

    A listing's filter may be loose.
    """
    if kind.service in ("network", "image"):
        return (name or "").casefold() == text.casefold()
    return name == text


async def _fetch(cloud: Cloud, kind: Kind, text: str) -> list[Json]:
    if kind.service == "network":
        # Asked for one object of an extension that it lacks, Neutron answers 500.
        items = await _listing(cloud, kind, {kind.id_field: text})
        return [item for item in items if item[kind.id_field].lower() == text.lower()]
    path = f"{kind.path}/{quote(text, safe='')}"
    item = _unwrapped(await cloud.service(kind.service).get_or_none(path, version=kind.version))
    return [item] if isinstance(item, dict) and (kind.keeps_name or kind.id_field in item) else []


async def _listing(cloud: Cloud, kind: Kind, query: Query | None = None, most: int = 0) -> list[Json]:
    service = cloud.service(kind.service)
    try:
        items = await service.listing(kind.path, kind.plural, query, version=kind.version, most=most)
    except CloudError as error:
        if isinstance(error, NotFound) or error.kind == NO_REASON:
            return []  # The cloud lacks the extension that these objects belong to.
        raise
    return [_unwrapped(item) for item in items]


def _unwrapped(document: Json) -> Json:
    """The object inside an envelope such as `{"port": {...}}`."""
    if isinstance(document, dict) and len(document) == 1:
        [inner] = document.values()
        return inner if isinstance(inner, dict) else document
    return document


async def _elsewhere(cloud: Cloud, kind: Kind, text: str, found: list[Json]) -> str | None:
    """Advice for a name that exists only in another project. Community images need a listing of their own."""
    if not found and kind.service == "image" and text and not _UUID.fullmatch(text):
        with suppress(CloudError):
            query = {"name": _name_filter("glance.image", text), "visibility": "community"}
            found = await _listing(cloud, kind, query)
    ids = sorted(str(item[kind.id_field]) for item in found)
    return f"Another project has one of that name. To use it, give its id: {_few(ids)}" if ids else None


async def _suggestion(cloud: Cloud, kind: Kind, text: str, anywhere: bool) -> str | None:
    if text and not _UUID.fullmatch(text):
        with suppress(CloudError):
            fields = [kind.name_field, "project_id", "shared", "router:external"]
            query = {"fields": fields} if kind.service == "network" else None
            items = await _listing(cloud, kind, query, _MOST_COMPARED if kind.search == "filter" else 0)
            if not anywhere and visibility.may_see_more(cloud, kind):
                items = [item for item in items if visibility.is_open(cloud, item)]
            return did_you_mean(text, {item.get(kind.name_field) or "" for item in items})
    return None
