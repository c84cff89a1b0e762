"""Octavia."""

from setpoint.sandbox.core.api import Reply, Routes, Service, fault_body

SERVICE = Service(
    "load-balancer",
    "/v2",
    {"load-balancer": ("octavia", "")},
    Routes(),
    lambda root: Reply(200, {}),
    fault_body,
)
