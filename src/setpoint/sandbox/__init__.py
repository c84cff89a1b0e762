"""A simulated OpenStack cloud behind real HTTP."""
