"""Aodh."""

from setpoint.sandbox.core.api import Reply, Routes, Service, fault_body

SERVICE = Service(
    "alarm", "/v2", {"alarming": ("aodh", "")}, Routes(), lambda root: Reply(200, {}), fault_body
)
