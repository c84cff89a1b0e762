"""Completing a plan with what only the cloud can tell: losses, quotas, conflicts and leftovers."""
