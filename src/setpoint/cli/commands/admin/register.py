from typing import TYPE_CHECKING

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.login_view import show_login
from setpoint.cli.options import yes_option
from setpoint.cli.output import counted, say, say_warning, styled
from setpoint.cli.serving import service_options
from setpoint.model.problems import InvalidInput, SetpointError, first_few

if TYPE_CHECKING:
    from setpoint.model.cloud import Cloud
    from setpoint.service.settings import Settings


@click.command()
@click.argument("url", required=False)
@click.option("--force", is_flag=True, help="Go on although Heat has stacks that were not taken over.")
@yes_option
@service_options
def register(url: str | None, force: bool, yes: bool, settings: "Settings") -> None:
    """Point this region's orchestration and CloudFormation endpoints at URL, by default `public_url`.

    --os-cloud must be an administrator's. URL is the service's root, without /v1. It refuses while Heat has
    stacks that the state has not, since their owners would be cut off from them.

    \b
    Example:
      setpoint admin register https://heat.example.org --os-cloud admin
    """
    import asyncio

    from setpoint.cloud import registration
    from setpoint.cloud.connect import connect

    root = (url or settings.public_url).rstrip("/")
    if not root.startswith(("http://", "https://")) or "%" in root or "$" in root:
        raise InvalidInput("Give the service's address, such as https://heat.example.org, with no /v1.")

    async def work() -> None:
        async with connect(settings.os_cloud or None) as cloud:
            wanted = await registration.plan_registration(cloud, root)
            show_login(cloud.login)
            for each in wanted:
                before = each.present["url"] if each.present else "(none)"
                say(styled(f"  {each.service_type} {each.interface}: {before} -> {each.url}"))
            if any(each.present and each.service_type == "orchestration" for each in wanted):
                await _check_nothing_is_left(cloud, settings, force=force)
            if wanted:
                require_yes("Change the catalog?", yes, cloud.login)
            for each in wanted:
                await registration.register(cloud, each)
            say(f"The catalog points at {styled(root)}.")

    asyncio.run(work())


async def _check_nothing_is_left(cloud: "Cloud", settings: "Settings", *, force: bool) -> None:
    from setpoint.service.left_in_heat import left_in_heat

    try:
        with settings.open_store() as store:
            left = await left_in_heat(cloud, store)
        objection = (
            left and f"Heat has {counted(len(left), 'stack')} that this state has not: {first_few(left)}."
        )
    except SetpointError as error:
        objection = str(error)
    if objection and force:
        say_warning(objection)
    elif objection:
        raise SetpointError(f"{objection} Run `setpoint admin takeover` first, or go on with --force.")
