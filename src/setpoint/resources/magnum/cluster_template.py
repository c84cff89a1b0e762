"""OS::Magnum::ClusterTemplate"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, CloudError, UnresolvedName
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Custom, Property, Range
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.capturing import public_part, withheld
from setpoint.resources.magnum.base import MagnumType
from setpoint.resources.rest import RELATED
from setpoint.resources.rest_capturing import changed

_VOLUME_DRIVERS = {"kubernetes": "cinder", "swarm": "rexray", "mesos": "rexray"}
_NAMING = ("image", "flavor", "master_flavor", "external_network", "fixed_network", "fixed_subnet")
"""Magnum keeps these as they were given, which may be by name."""


class ClusterTemplate(MagnumType):
    """The settings from which Magnum makes clusters."""

    name = "OS::Magnum::ClusterTemplate"
    properties = {
        "name": Property("string", "The cluster template's name, generated if left out."),
        "coe": Property(
            "string",
            "What the clusters run. Current releases have only `kubernetes`.",
            required=True,
            constraints=[AllowedValues([*_VOLUME_DRIVERS])],
        ),
        "image": Property(
            "string", "The nodes' image, which needs an `os_distro`.", required=True, refers_to="glance.image"
        ),
        "flavor": Property("string", "The flavor of the worker nodes.", refers_to="nova.flavor"),
        "master_flavor": Property("string", "The flavor of the control nodes.", refers_to="nova.flavor"),
        "server_type": Property(
            "string",
            "Whether nodes are virtual or bare metal.",
            default="vm",
            constraints=[AllowedValues(["vm", "bm"])],
        ),
        "keypair": Property("string", "The key pair that can log in to the nodes.", refers_to="nova.keypair"),
        "external_network": Property(
            "string", "Where clusters get floating IPs.", required=True, refers_to="neutron.network"
        ),
        "fixed_network": Property(
            "string", "The nodes' network. Without it each cluster gets its own.", refers_to="neutron.network"
        ),
        "fixed_subnet": Property("string", "The nodes' subnet in that network.", refers_to="neutron.subnet"),
        "dns_nameserver": Property("string", "The nodes' DNS resolver.", constraints=[Custom("ip_addr")]),
        "network_driver": Property("string", "What connects the containers, such as `calico`."),
        "floating_ip_enabled": Property("boolean", "Gives clusters floating IPs.", default=True),
        "master_lb_enabled": Property(
            "boolean", "Puts a load balancer before the control nodes.", default=True
        ),
        "docker_volume_size": Property(
            "integer", "The GiB of each node's volume for containers.", constraints=[Range(1)]
        ),
        "docker_storage_driver": Property(
            "string",
            "How nodes store containers. `devicemapper` needs a `docker_volume_size` of 3 or more.",
            default="devicemapper",
            constraints=[AllowedValues(["devicemapper", "overlay"])],
        ),
        "volume_driver": Property(
            "string",
            "What gives containers volumes: `cinder` for Kubernetes, and otherwise `rexray`.",
            constraints=[AllowedValues(["cinder", "rexray"])],
        ),
        "http_proxy": Property("string", "The URL of the nodes' proxy for HTTP."),
        "https_proxy": Property("string", "The URL of the nodes' proxy for HTTPS."),
        "no_proxy": Property("string", "The hosts that nodes reach directly, between commas."),
        "labels": Property("map", "Options for Magnum's driver, such as `kube_tag`."),
        "tls_disabled": Property("boolean", "Serves a cluster's API without TLS.", default=False),
        "registry_enabled": Property("boolean", "Runs an image registry in each cluster.", default=False),
        "public": Property(
            "boolean",
            "Lets every project use it. By default only administrators may set this.",
            default=False,
            updatable=True,
        ),
    }
    path, provides = "/clustertemplates", "magnum.cluster_template"
    renamed = {"fixed_network": "fixed_network", "fixed_subnet": "fixed_subnet"}
    update_method = "json-patch"

    def check(self, properties: Properties) -> Iterable[Objection]:
        coe, driver = properties["coe"], properties["volume_driver"]
        if driver is not None and is_known([coe, driver]) and driver != _VOLUME_DRIVERS[coe]:
            yield Objection(f"The volume driver for {coe} is {_VOLUME_DRIVERS[coe]}", ("volume_driver",))

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        return Blocked(str(error)) if deleting and "is referenced by" in error.message else error

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        differing = [key for key in _NAMING if item.get(self.field(key)) != context.properties.get(key)]
        return await self._ids(context.cloud, item, differing)

    def live_properties(self, state: State) -> Properties:
        public = state.observed.get("public")
        return {} if public in (None, state.properties["public"]) else {"public": public}

    def actual_properties(self, state: State) -> Properties:
        return {**super().actual_properties(state), **state.observed.get(RELATED, {})}

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        """Only a Heat template has to have a storage driver."""
        return (key == "docker_storage_driver" and live is None) or super().agrees(key, live, wanted)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        labels = item.get("labels") or {}
        proxies = {key: item[key] for key in ("http_proxy", "https_proxy") if item.get(key)}
        properties = changed(
            plain,
            labels=public_part(labels) or None,
            **dict.fromkeys(proxies) | public_part(proxies),
            **await self._ids(project.cloud, item, _NAMING),
        )
        caveats = [*withheld(labels, "labels"), *withheld(proxies, "settings")]
        return replace(plain, properties=properties, caveats=caveats)

    async def _ids(self, cloud: Cloud, item: Json, keys: Iterable[str]) -> dict[str, Json]:
        ids = {}
        for key in keys:
            if text := item.get(self.field(key)):
                with suppress(UnresolvedName):
                    ids[key] = await cloud.resolve(str(self.properties[key].refers_to), text)
        return ids
