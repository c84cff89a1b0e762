"""Carrying decisions out: converging, groups, cleanup, and the gate for destructive steps."""
