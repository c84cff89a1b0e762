from setpoint.model.problems import SetpointError


class StoreError(SetpointError):
    """The state cannot be read or written."""


class ClaimLost(StoreError):
    """Another process has taken the stack over."""
