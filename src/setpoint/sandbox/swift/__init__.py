"""Swift."""

from setpoint.sandbox.core.api import Reply, Routes, Service, fault_body

SERVICE = Service(
    "object-store",
    "/v1",
    {"object-store": ("swift", "/v1/AUTH_{project_id}")},
    Routes(),
    lambda root: Reply(200, {}),
    fault_body,
)
