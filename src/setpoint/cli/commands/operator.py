import importlib.util
import logging
import re
from typing import Any
from urllib.parse import urlsplit

import click

from setpoint.cli.commands.hosts.lifecycle import smoke_options
from setpoint.cli.commands.hosts.options import pace_options
from setpoint.cli.options import Callback, cloud_option
from setpoint.client.target import Target
from setpoint.hosts.spec import SmokeTest
from setpoint.model.problems import InvalidInput
from setpoint.operator.settings import Settings


def _seconds(name: str, least: float, help: str) -> Callback:
    bounds, default = click.FloatRange(least, 86400), getattr(Settings, name)
    return click.option(
        f"--{name}", type=bounds, metavar="SECONDS", default=default, show_default=True, help=help
    )


def _endpoint(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    try:
        parts = urlsplit(url or "")
        if url is None or (parts.scheme == "http" and parts.hostname and parts.port and parts.path):
            return url
    except ValueError:
        pass
    raise click.BadParameter("it must be like http://0.0.0.0:8080/healthz")


def _budget(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,5}|([1-9][0-9]?|100)%", text):
        raise click.BadParameter("it must be like 3 or 10%")
    return text


@click.command()
@cloud_option
@click.option(
    "--namespace",
    metavar="NAME",
    default=Settings.namespace,
    show_default=True,
    help="The namespace of the Lease, and of the pods that hold Nodes.",
)
@click.option("--liveness", metavar="URL", callback=_endpoint, help="Answer a liveness probe here.")
@click.option("--wait-for-ha", is_flag=True, help="End onboarding only once a service has set HaEnabled.")
@click.option(
    "--max-unavailable",
    metavar="N_OR_PERCENT",
    default=Settings.max_unavailable,
    show_default=True,
    callback=_budget,
    help="How many hosts may be in maintenance at once. A percentage is of Nova's hosts, and at least one.",
)
@click.option("--from-nodes", is_flag=True, help="Create a Hypervisor for each Node that is labelled as one.")
@click.option(
    "--hold-image",
    metavar="IMAGE",
    help="Hold each host's Node until it is offboarded, with a pod of this image, which must only sleep.",
)
@smoke_options
@pace_options
@_seconds("poll", 0.01, "How often to check work in progress.")
@_seconds("retry", 0.01, "How often to retry a blocked step.")
@_seconds("resync", 0.01, "How often to check an idle host, and to repeat a failed eviction.")
@_seconds("lease", 2, "How long the leader may be silent before another replica takes over.")
def operator(os_cloud: str | None, **options: Any) -> None:
    """Run the Kubernetes operator for Hypervisor and Eviction resources.

    It logs in to Kubernetes as its pod's service account, or else by KUBECONFIG. Of several replicas only
    one acts. The manifests are in deploy/.

    \b
    Example:
      setpoint operator --os-cloud admin
    """
    if not all(map(importlib.util.find_spec, ("kopf", "kubernetes_asyncio"))):
        raise InvalidInput("This command needs Setpoint's extra `operator`.")
    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.operator.main import operate

    test = {name: value for name in ("image", "flavor", "network") if (value := options.pop(name))}
    settings = Settings(test=SmokeTest(**test), **options)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("setpoint").setLevel(logging.INFO)
    as_admin(Target(os_cloud), lambda cloud: operate(cloud, settings))
