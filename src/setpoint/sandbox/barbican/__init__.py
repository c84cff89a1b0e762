"""Barbican."""

from setpoint.sandbox.core.api import Reply, Routes, Service, fault_body

SERVICE = Service(
    "key-manager", "/v1", {"key-manager": ("barbican", "")}, Routes(), lambda root: Reply(200, {}), fault_body
)
