"""What the host commands share: the login, the runner, and the report at the end."""

import asyncio
import hashlib
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from setpoint.cli.commands.hosts.progress import progress
from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.output import Exit, print_json, say, styled
from setpoint.client.target import Target
from setpoint.hosts.hooks import Hook, remove_old_logs
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.status import Phase
from setpoint.model.cloud import Cloud
from setpoint.model.values import Json

T = TypeVar("T")


def as_admin(target: Target, work: Callable[[Cloud], Awaitable[T]]) -> T:
    """Run `work` with an administrator's login.

    Ctrl-C exits at once, which is safe: every step can resume.
    """

    async def run() -> T:
        async with target.connect("admin") as cloud:
            return await work(cloud)

    with ending_at_once():
        return asyncio.run(run())


@contextmanager
def running(target: Target, cloud: Cloud, minutes: float | None) -> Iterator[Runner]:
    with target.open_store() as store, closing(progress()) as listener:
        yield Runner(
            cloud, store.hosts, listener, 60 * (minutes or 60), target.pace.first_poll, _hooks_folder(target)
        )


def _hooks_folder(target: Target) -> Path:
    return Path(f"{target.state_file}.hooks")


def hook(
    kind: str, command: str, seconds: float, minutes: float | None, target: Target, cloud: Cloud
) -> Hook:
    """Its output goes beside the state, into a folder for this command on this cloud."""
    remove_old_logs(_hooks_folder(target))
    key = repr((command, cloud.login.catalog_id or cloud.login.auth_url, cloud.login.region))
    folder = _hooks_folder(target) / hashlib.sha256(key.encode()).hexdigest()[:12]
    return Hook(kind, command, folder, seconds if math.isfinite(seconds) else 60 * (minutes or 60))


def report(outcomes: Sequence[Outcome], as_json: bool, **more: Json) -> Exit:
    for outcome in outcomes:
        for move in outcome.moves:
            if move.phase == Phase.STUCK:
                say(
                    f"{styled('cannot move:', 'red', bold=True)} {styled(f'{move.label}: {move.detail}')}",
                    err=True,
                )
        if outcome.succeeded:
            say(styled(f"{outcome.message}.", "green"), err=as_json)
        else:
            say(f"{styled('blocked:', 'red', bold=True)} {styled(outcome.message)}.", err=True)
    if as_json:
        print_json({"hosts": [_as_json(outcome) for outcome in outcomes], **more})
    return Exit.DONE if all(outcome.succeeded for outcome in outcomes) else Exit.FAILED


def _as_json(outcome: Outcome) -> Json:
    servers = [
        {"id": move.id, "name": move.name, "result": move.phase.lower(), "detail": move.detail}
        for move in outcome.moves
    ]
    return {
        "host": outcome.host,
        "succeeded": outcome.succeeded,
        "message": outcome.message,
        "servers": servers,
    }
