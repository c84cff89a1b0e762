"""Stacks, operations and events in SQL."""

SCHEMA_VERSION = "0010"

SEALED_REASON = "(The reason is encrypted.)"
"""Stands in a stack's row for a reason that may quote a cloud or a guest."""
