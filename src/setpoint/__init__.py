"""Setpoint brings an OpenStack cloud to the state that a file declares."""

__version__ = "0.1.0"
