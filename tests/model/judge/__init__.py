"""Judges each command by the sandbox's record, by what the history itself knows, and by the plans' JSON.

A rule takes a `Case` and the `Ledger`, and yields findings. Each finding starts with its kind and a colon.
"""
