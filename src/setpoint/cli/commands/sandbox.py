import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from setpoint.cli.options import format_option, state_option, yes_option
from setpoint.cli.output import print_json, say, styled
from setpoint.cli.tables import show_table
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean

_OPTIONS_OF = {
    "image": ("id",),
    "flavor": ("id", "vcpus", "ram", "disk", "ephemeral", "swap"),
    "network": ("id", "cidr", "subnet"),
    "external-network": ("id", "cidr", "subnet"),
    "security-group": (),
    "key-pair": (),
    "availability-zone": (),
    "volume-type": ("id",),
    "host": ("vcpus", "ram", "disk"),
}
_LONGEST_NAME = 240
"""Leaves room for the suffixes of the subnets and hosts that are named after it."""


@click.group()
def sandbox() -> None:
    """Set up the simulated cloud that --sandbox uses.

    \b
    Example:
      setpoint sandbox add image ubuntu-24.04
      setpoint up web -t web.yaml --sandbox
    """


@sandbox.command()
@click.argument("kind", type=click.Choice(list(_OPTIONS_OF)), metavar="KIND")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--id", help="The id that it has in your cloud, for a template that gives ids.")
@click.option("--vcpus", type=click.IntRange(1), help="Of a host or flavor. A flavor's default is 1.")
@click.option("--ram", type=click.IntRange(1), help="Of a host or flavor, in MB. A flavor's default is 2048.")
@click.option("--disk", type=click.IntRange(0), help="Of a host or flavor, in GB. A flavor's default is 20.")
@click.option("--ephemeral", type=click.IntRange(0), help="Of a flavor, in GB. The default is 0.")
@click.option("--swap", type=click.IntRange(0), help="Of a flavor, in MB. The default is 0.")
@click.option("--cidr", help="The range of a network's subnet. The default is a free /20.")
@click.option("--subnet", metavar="NAME", help="The name of a network's subnet. The default is NAME-subnet.")
@state_option
def add(kind: str, names: tuple[str, ...], state: str | None, **options: Any) -> None:
    """Add names that your cloud has, so that your templates run unchanged.

    KIND is image, flavor, network, external-network, security-group, key-pair, availability-zone,
    volume-type or host. A name that is there already is left as it is.

    \b
    Example:
      setpoint sandbox add image ubuntu-24.04
    """
    details = _details(kind, names, options)
    cloud, key = Target(sandbox=True, state=state).open_sandbox(), kind.replace("-", "_")
    for name in names:
        if name not in cloud.names()[key].values():
            try:
                cloud.add(key, name, **details)
            except ValueError as error:
                raise InvalidInput(f"Cannot add {kind} {name}: {error}") from None
            say(styled(f"Added {kind} {name}."))
        elif details:
            message = f"The sandbox has the {kind} {name} already, and cannot change it."
            raise InvalidInput(Problem(message, suggestion="Start again with: setpoint sandbox reset"))
        else:
            say(styled(f"The {kind} {name} is there already."))


def _details(kind: str, names: tuple[str, ...], options: Mapping[str, Any]) -> dict[str, Any]:
    given = {option: value for option, value in options.items() if value is not None}
    for option in given:
        if option not in _OPTIONS_OF[kind]:
            raise click.UsageError(f"--{option} does not apply to {kind}.")
        if option in ("id", "subnet") and len(names) > 1:
            raise click.UsageError(f"--{option} takes one NAME only.")
    for text in (*names, *(given[option] for option in ("id", "subnet") if option in given)):
        if not (text.strip() and text.isprintable() and len(text) <= _LONGEST_NAME):
            raise click.UsageError(f"A name or id has 1 to {_LONGEST_NAME} printable characters.")
    if "id" in given and kind != "flavor":
        given["id"] = str(click.UUID.convert(given["id"], None, click.get_current_context()))
    return given


@sandbox.command("list")
@state_option
@format_option
def list_names(state: str | None, as_json: bool) -> None:
    """List the names that templates can use.

    \b
    Example:
      setpoint sandbox list
    """
    rows = [
        {"kind": kind.replace("_", "-"), "name": name, "id": id}
        for kind, names in Target(sandbox=True, state=state).open_sandbox().names().items()
        for id, name in names.items()
    ]
    if as_json:
        print_json(rows)
    else:
        show_table(("KIND", "NAME", "ID"), (list(row.values()) for row in rows))


@sandbox.command()
@click.argument("settings", metavar="[NAME=LIMIT]...", nargs=-1)
@state_option
@format_option
def quota(settings: tuple[str, ...], state: str | None, as_json: bool) -> None:
    """Show the quotas, after setting any that are given. -1 means no limit.

    \b
    Example:
      setpoint sandbox quota compute.cores=20 volume.gigabytes=500
    """
    cloud, limits = Target(sandbox=True, state=state).open_sandbox(), {}
    for name, _, limit in (engine.partition("=") for engine in settings):
        if name not in (known := cloud.quotas()):
            raise InvalidInput(Problem(f"There is no quota {name}.", suggestion=did_you_mean(name, known)))
        limits[name] = click.IntRange(-1)(limit, None, click.get_current_context())
    for name, number in limits.items():
        cloud.set_quota(name, number)
    if as_json:
        print_json(cloud.quotas())
    else:
        show_table(("QUOTA", "LIMIT"), ((name, str(number)) for name, number in cloud.quotas().items()))


@sandbox.command()
@click.argument("switch", type=click.Choice(["stop", "start"]))
@click.argument("name")
@state_option
def host(switch: str, name: str, state: str | None) -> None:
    """Stop or start a host's nova-compute, to rehearse an evacuation or an offboarding.

    \b
    Example:
      setpoint sandbox host stop cmp3
    """
    cloud = Target(sandbox=True, state=state).open_sandbox()
    if name not in (known := cloud.names()["host"]):
        suggestion = did_you_mean(name, known) or "Add one with: setpoint sandbox add host NAME"
        raise InvalidInput(Problem(f"The sandbox has no host {name}.", suggestion=suggestion))
    (cloud.stop_host if switch == "stop" else cloud.start_host)(name)
    say(styled(f"Host {name} is {'down' if switch == 'stop' else 'up'}."))


@sandbox.command()
@state_option
@yes_option
def reset(state: str | None, yes: bool) -> None:
    """Drop the sandbox's stacks and all that was added to it. Stacks on real clouds are not touched.

    \b
    Example:
      setpoint sandbox reset --yes
    """
    from setpoint.cli.approval import require_yes
    from setpoint.store.errors import StoreError

    target = Target(sandbox=True, state=state)
    require_yes("Drop everything in the sandbox?", yes)
    with suppress(StoreError):  # A damaged file is a reason to reset.
        _require_idle(target)
    try:
        target.open_sandbox().reset()
        doomed = [target.state_file]
    except StoreError:
        doomed = [target.state_file, target.sandbox_file]
    try:
        for path in doomed:
            for suffix in ("-wal", "-shm", ""):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
    except OSError as error:
        raise SetpointError(f"Cannot remove {error.filename}: {error.strerror}.") from None
    say("The sandbox is as new.")


def _require_idle(target: Target) -> None:
    from setpoint.engine.views.reports import stack_report

    if target.has_state:
        with target.open_store() as store:
            for root in store.roots(living=True):
                if stack_report(store, root)["stack_status"].endswith("_IN_PROGRESS"):
                    raise SetpointError(f"Stack {root.name} is being changed. Let it finish, or cancel it.")


@sandbox.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The default is any free port.")
@click.option("--user", type=click.Choice(["demo", "alt", "admin"]), default="demo", show_default=True)
@state_option
def serve(port: int, user: str, state: str | None) -> None:
    """Serve the sandbox to other OpenStack clients, on this machine only, until Ctrl-C.

    It prints the OS_* variables that log in as the user. Commands with --sandbox see the same contents.

    \b
    Example:
      setpoint sandbox serve
    """
    import asyncio
    import signal

    async def run() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with Target(sandbox=True, state=state).open_sandbox(port) as cloud:
            say("\n".join(f"export {key}={shlex.quote(text)}" for key, text in cloud.environ(user).items()))
            say(f"Serving the sandbox at {cloud.url}. Ctrl-C stops it.", err=True)
            await stop.wait()

    try:
        asyncio.run(run())
    except OSError as error:
        raise SetpointError(f"Cannot serve on port {port}: {os.strerror(error.errno or 0)}.") from None
