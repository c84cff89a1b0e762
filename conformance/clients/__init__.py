"""Runs real clients of Heat's API against the lab's Heat and against Setpoint."""
