"""Zun: containers that run without a server."""
