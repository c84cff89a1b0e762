"""Writes a resource's status, keeping what other controllers store there, and posts events for changes."""

import logging
import re
from collections.abc import Callable

import kopf

from setpoint.hosts.conditions import Kind
from setpoint.hosts.status import EvictionStatus, HostStatus, dump
from setpoint.operator.cluster import Body, Cluster, ClusterError

_OURS = frozenset(Kind)
_TRIES = 5
_REQUEST_ID = re.compile(r"\breq-[\w-]+")
_log = logging.getLogger(__name__)


async def write_status(
    cluster: Cluster,
    collection: str,
    body: Body,
    status: HostStatus | EvictionStatus,
    written: Callable[[Body], None],
) -> None:
    """Write the status if it changed. A conflict is retried, since the status may record a sent request."""
    ours, uid = dump(status), body["metadata"]["uid"]
    conditions = [each for each in ours.pop("conditions") if each["type"] in _OURS]
    for tries_left in reversed(range(_TRIES)):
        old = body.get("status") or {}
        before = {each["type"]: each for each in old.get("conditions", ())}
        others = [each for kind, each in before.items() if kind not in _OURS]
        wanted = ours | {"conditions": sorted(conditions + others, key=lambda each: each["type"])}
        same_conditions = before == {each["type"]: each for each in wanted["conditions"]}
        if same_conditions and all(old.get(key) == value for key, value in ours.items()):
            return
        try:
            written(await cluster.change(collection, body, {"status": wanted}, "/status"))
        except ClusterError as error:
            if error.status != 409 or not tries_left:
                raise
            fresh = await cluster.get(collection, body["metadata"]["name"])
            if fresh is None or fresh["metadata"]["uid"] != uid:
                return
            body = fresh
            continue
        for each in conditions:
            if _gist(each) != _gist(before.get(each["type"])):
                _announce(body, each)
        return


def _gist(condition: Body | None) -> object:
    """The part of a condition whose change deserves an event: all but its time and any request ids."""
    return condition and (
        condition["status"],
        condition["reason"],
        _REQUEST_ID.sub("", condition["message"]),
    )


def _announce(body: Body, condition: Body) -> None:
    kind = "Warning" if condition["reason"] in ("Failed", "Aborted") else "Normal"
    message = f"{condition['type']}={condition['status']}: {condition['message']}"
    _log.info("%s %s: %r", body["kind"], body["metadata"]["name"], message)
    kopf.event(kopf.Body(body), type=kind, reason=condition["reason"], message=message)  # type: ignore[arg-type]
