"""The releases of OpenStack that the lab can be, and what differs between them."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    name: str
    python: str
    requirements: str
    """The file of frozen packages, beside this one."""
    microversions: Mapping[str, str]
    """What the lab's own client asks for, by service type."""
    applications: Mapping[str, str]
    """Each API's WSGI application: a module that has one, or `module:factory`."""
    extras: tuple[str, ...] | None = None
    """The only extras that it can have."""


LATEST = Release(
    "latest",
    "3.11",
    "requirements.txt",
    {"compute": "compute 2.95", "placement": "placement 1.39", "volumev3": "volume 3.70"},
    {
        "keystone": "keystone.wsgi.api",
        "placement": "placement.wsgi.api",
        "glance": "glance.wsgi.api",
        "neutron": "neutron.wsgi.api",
        "nova-api": "nova.wsgi.osapi_compute",
        "cinder-api": "cinder.wsgi.api",
        "heat-api": "heat.wsgi.api",
        "heat-api-cfn": "heat.wsgi.cfn",
    },
)
TRAIN = Release(
    "train",
    "3.7",
    "requirements-train.txt",
    {"compute": "compute 2.79", "placement": "placement 1.36", "volumev3": "volume 3.59"},
    {
        "keystone": "keystone.server.wsgi:initialize_public_application",
        "placement": "placement.wsgi:init_application",
        "glance": "glance.common.wsgi_app:init_app",
        "neutron": "neutron.server:get_application",
        "nova-api": "nova.api.openstack.compute.wsgi:init_application",
        "cinder-api": "cinder.wsgi.wsgi:initialize_application",
        "heat-api": "heat.httpd.heat_api:init_application",
        "heat-api-cfn": "heat.httpd.heat_api_cfn:init_application",
    },
    extras=("heat", "metering", "fleet"),
)
RELEASES = {each.name: each for each in (LATEST, TRAIN)}
