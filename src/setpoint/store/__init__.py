"""Stacks, operations and events in SQL."""
