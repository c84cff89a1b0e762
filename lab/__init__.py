"""A real OpenStack control plane with fake hardware, on loopback."""
