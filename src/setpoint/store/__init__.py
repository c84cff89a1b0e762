"""Stacks, operations and events in SQL."""

SCHEMA_VERSION = "0005"
