"""A share's access rules. Manila allows one for each client, and applies it in its own time."""

from collections.abc import Iterable, Sequence

from setpoint.model.cloud import Cloud
from setpoint.model.steps import Context, Failed, Watch
from setpoint.model.values import Json
from setpoint.resources.manila.base import ManilaType
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_requests import segment

_KEYS = ("access_to", "access_type", "access_level")


async def listed(cloud: Cloud, share_id: str) -> list[Json]:
    """Without the `access_key` of a CephX rule, which is a secret."""
    rules = await cloud.service(ManilaType.service).listing(
        "/share-access-rules", "access_list", {"share_id": share_id}, version=ManilaType.version
    )
    return [{key: rule[key] for key in ("id", "state", *_KEYS)} for rule in rules]


def written(rule: Json) -> dict[str, Json]:
    return {key: rule[key] for key in _KEYS if rule.get(key)}


def is_shown(rule: Json) -> bool:
    """Manila masks the client of a rule that is locked."""
    return bool(rule["access_to"].strip("*"))


def is_among(rule: Json, rules: Iterable[Json]) -> bool:
    return any(_client(each) == _client(rule) and _level(each) == _level(rule) for each in rules)


async def converge(context: Context, wanted: Sequence[Json], earlier: Sequence[Json]) -> None:
    """Give the share the `wanted` rules in place of the `earlier` ones. Those of other clients stay."""
    ours = {_client(rule) for rule in (*wanted, *earlier)}

    async def settled() -> list[Json]:
        def own(rules: list[Json]) -> list[Json]:
            return [rule for rule in rules if _client(rule) in ours]

        def is_settled(rules: list[Json]) -> bool:
            return all(rule["state"] in ("active", "error") for rule in own(rules))

        if not is_settled(rules := await listed(context.cloud, context.id)):
            rules = await context.until(Watch(listed), context.id, is_settled, "the access rules to apply")
        return own(rules)

    live = await settled() if ours else []
    good = [rule for rule in live if rule["state"] == "active" and is_among(rule, wanted)]
    if unwanted := [rule for rule in live if rule not in good]:
        for rule in unwanted:
            await _act(context, deny_access={"access_id": rule["id"]})
        _require([rule for rule in await settled() if rule not in good], "take away")
    if missing := {_client(rule): rule for rule in wanted if not is_among(rule, good)}:
        for rule in missing.values():
            await _act(context, allow_access=written(rule))
        _require([rule for rule in await settled() if rule["state"] == "error"], "give")


def _require(failures: Sequence[Json], verb: str) -> None:
    if failures:
        clients = ", ".join(f"{rule['access_type']} {rule['access_to']}" for rule in failures)
        raise Failed(f"The share's back end could not {verb} the access of {clients}")


async def _act(context: Context, **action: Json) -> None:
    path = f"/shares/{segment(context.id)}/action"
    await context.cloud.service(ManilaType.service).post(path, action, version=ManilaType.version)


def _client(rule: Json) -> tuple[str, str]:
    return rule["access_type"], canonical(rule["access_to"])


def _level(rule: Json) -> str:
    return str(rule.get("access_level") or "rw")
