"""Bare metal."""
