"""Compute hosts from joining to retirement. The command and the operator both call `steps/`."""
