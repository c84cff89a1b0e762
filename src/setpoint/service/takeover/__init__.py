"""Moves the stacks of a Heat service into the state, from Heat's configuration and database."""
