from setpoint.model.problems import SetpointError


class StoreError(SetpointError):
    """The state cannot be read or written."""


class Duplicate(StoreError):
    """A row with the same key is there already."""


class ClaimLost(StoreError):
    """Another process has taken the stack over."""


class Overtaken(StoreError):
    """An operation has dropped what a reader was about to read. Reading afresh will succeed."""
