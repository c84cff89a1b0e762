"""Designate."""

from setpoint.sandbox.core.api import Reply, Routes, Service, fault_body

SERVICE = Service("dns", "/v2", {"dns": ("designate", "")}, Routes(), lambda root: Reply(200, {}), fault_body)
