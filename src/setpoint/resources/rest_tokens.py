"""Carries an instance's token in an object's description or tags, so that a lost create can be found."""

import re
from collections.abc import Iterable, Mapping

from setpoint.model.marks import MARK, mark_in
from setpoint.model.values import Json

TOKEN_KEY = "setpoint_token"
"""The key of the token in an object's metadata, labels or properties."""
LONGEST_DESCRIPTION = 255
_TOKEN = re.compile(r"setpoint-[0-9a-z]{20}\S*")
INSTANCE_TOKEN = re.compile(r"setpoint-[a-z2-7]{20}")


def token_among(words: Iterable[str]) -> str | None:
    """An instance's own, and not that of a part such as a server's port."""
    return next((word for word in words if INSTANCE_TOKEN.fullmatch(word)), None)


def token_of(item: Json) -> str | None:
    """The token in the description, the tags or, for a Barbican order, the `meta`."""
    in_meta = str((item.get("meta") or {}).get(TOKEN_KEY, ""))
    return token_among([*(item.get("description") or "").split()[-1:], *(item.get("tags") or ()), in_meta])


def own_tags(token: str) -> list[str]:
    """The tags of a new object: its token, and its stack's mark."""
    return [token, mark] if (mark := mark_in(token)) else [token]


def is_own_tag(tag: str) -> bool:
    return bool(_TOKEN.fullmatch(tag) or MARK.fullmatch(tag))


def with_token(description: Json, token: str) -> str:
    """A description that the user set is cut to make room. It is put back once the id is stored."""
    return f"{str(description)[: LONGEST_DESCRIPTION - len(token) - 1]} {token}" if description else token


def without_token(item: Mapping[str, Json], token: str) -> dict[str, Json]:
    """Other instances' tokens go too: the object may have been adopted, or belong to another resource."""
    item, description = without_token_tags(item), item.get("description") or ""
    if description.endswith(token):
        return {**item, "description": description.removesuffix(token).removesuffix(" ")}
    given, _, last = description.rpartition(" ")
    is_token = (INSTANCE_TOKEN if given else _TOKEN).fullmatch(last)
    return {**item, "description": given} if is_token else dict(item)


def without_token_tags(item: Mapping[str, Json]) -> dict[str, Json]:
    tags = item.get("tags")
    return {**item, "tags": [tag for tag in tags if not is_own_tag(tag)]} if tags else dict(item)
