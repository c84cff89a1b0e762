"""The databases and users inside an instance.

Only what the template has declared, and the instance did not have before that, is ever dropped. A guest is
told of a change after Trove has answered, so each is waited for.
"""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeAlias

from setpoint.model.cloud import Cloud
from setpoint.model.steps import Context, Failed, State, Update, Watch
from setpoint.model.values import Json, Value, is_known
from setpoint.resources.rest_fields import maps_in
from setpoint.resources.rest_requests import segment

Key: TypeAlias = tuple[Value, ...]
"""A database's name, or a user's name and host."""
LISTS = ("databases", "users")
_SECONDS_FOR_A_GUEST = 120


def key_of(entry: Json) -> Key:
    return (entry["name"], entry["host"] or "%") if "host" in entry else (entry["name"],)


def label(key: Key) -> str:
    return "@".join(map(str, key))


def leaving(before: Value, after: Value) -> dict[Key, Key | None]:
    """The entries that `after` lacks. A user whose host changes has its new key, and the rest None."""
    old, new = ([key_of(each) for each in maps_in(entries)] for entries in (before, after))
    arriving = [key for key in new if key not in old and is_known(key[0])]
    fates = {}
    for key in (each for each in old if each not in new):
        fates[key] = successor = next((each for each in arriving if each[0] == key[0]), None)
        arriving = [each for each in arriving if each is not successor]
    return fates


def own_labels(state: State, name: str, declared: Value) -> set[str]:
    """The entries that may be dropped. Until an update has recorded them, they are the `declared` ones."""
    saved = state.data.get(f"own_{name}")
    return {label(key_of(each)) for each in maps_in(declared)} if saved is None else set(saved)


def as_sent(entry: Json) -> Json:
    if "host" not in entry:
        return entry
    return {**entry, "host": key_of(entry)[1], "databases": [{"name": name} for name in entry["databases"]]}


def _logins(users: Iterable[Json]) -> list[tuple[Key, Value]]:
    return [(key_of(each), each["password"]) for each in users]


async def listed(cloud: Cloud, path: str) -> dict[Key, Json]:
    """The entries of an instance's `databases` or `users`."""
    entries = await cloud.service("database").listing(path, path.rpartition("/")[2])
    return {key_of(each): each for each in entries}


class Contents:
    def __init__(self, context: Context, url: str, update: Update | None) -> None:
        self._context, self._url, self._update = context, url, update
        self._api = context.cloud.service("database")

    async def converge(self) -> None:
        """What loses data comes last, once all else has worked."""
        lists = [
            name for name in LISTS if (name in self._update.keys if self._update else self._wanted(name))
        ]
        for name in lists:
            await self._add(name)
        if "users" in lists and self._update:
            await self._change_users()
        for name in reversed(lists):
            await self._drop(name)

    def _wanted(self, name: str) -> dict[Key, Json]:
        return {key_of(each): each for each in self._context.properties[name] or ()}

    def _earlier(self, name: str) -> list[Json]:
        return [each or [] for each in self._update.earlier(name)] if self._update else []

    def _leaving(self, name: str) -> dict[Key, Key | None]:
        fates = (leaving(each, self._context.properties[name]) for each in reversed(self._earlier(name)))
        return {key: fate for each in fates for key, fate in each.items()}

    def _path(self, name: str, key: Key) -> str:
        """Trove unquotes a user once more, and takes what follows a dot for a format."""
        step = segment(label(key))
        return f"{self._url}/{name}/{segment(step.replace('.', '%2E')) if name == 'users' else step}"

    def _own(self, name: str) -> set[str]:
        declared = (self._update.before if self._update else self._context.properties)[name]
        return own_labels(self._context, name, declared)

    def _save_own(self, name: str, labels: Iterable[str]) -> None:
        self._context.save(**{f"own_{name}": sorted(labels)})

    async def _add(self, name: str) -> None:
        live, wanted, own = await self._live(name), self._wanted(name), self._own(name)
        missing = [key for key in wanted if key not in live]
        moves = {new: old for old, new in self._leaving(name).items() if new in missing and old in live}
        self._save_own(
            name, own | {label(key) for key in missing if key not in moves or label(moves[key]) in own}
        )
        for key in missing:
            if key in moves:
                await self._api.put(self._path(name, moves[key]), {"user": {"host": key[1]}})
            else:
                await self._api.post(f"{self._url}/{name}", {name: [as_sent(wanted[key])]})
        if missing:
            await self._wait(name, lambda live: all(key in live for key in missing))

    async def _change_users(self) -> None:
        live = await self._live("users")
        for key, user in self._wanted("users").items():
            path = self._path("users", key)
            earlier = [[each for each in users if each["name"] == key[0]] for users in self._earlier("users")]
            if any((key, user["password"]) not in _logins(same) for same in earlier):
                await self._api.put(path, {"user": {"password": user["password"]}})
            granted = {each["name"] for each in live[key]["databases"]}
            if missing := [
                {"name": each} for each in dict.fromkeys(user["databases"]) if each not in granted
            ]:
                await self._api.put(f"{path}/databases", {"databases": missing})
            declared = {name for same in earlier for each in same for name in each["databases"]}
            for name in sorted(granted & declared - set(user["databases"])):
                await self._api.delete(f"{path}/databases/{segment(name)}")

    async def _drop(self, name: str) -> None:
        if not (fates := self._leaving(name)):
            return
        live, own = await self._live(name), self._own(name)
        unwanted = [key for key in fates if key in live and label(key) in own]
        for key in unwanted:
            await self._api.delete(self._path(name, key))
        if unwanted:
            await self._wait(name, lambda live: not any(key in live for key in unwanted))
        self._save_own(name, own - set(map(label, fates)))

    def _live(self, name: str) -> Awaitable[dict[Key, Json]]:
        return listed(self._context.cloud, f"{self._url}/{name}")

    async def _wait(self, name: str, is_done: Callable[[Sequence[Key]], bool]) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_GUEST

        def ready(live: Json) -> bool:
            if not (done := is_done(live)) and time.monotonic() > deadline:
                raise Failed(f"The instance {self._context.id} has not changed its {name}")
            return done

        await self._context.until(Watch(listed), f"{self._url}/{name}", ready, f"the {name} to change")
