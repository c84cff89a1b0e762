"""Which of Nova's refusals are worth another try."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.steps import Blocked, Busy

# Nova names no kind of error, so its messages have to be read.
_IN_THE_WAY = re.compile(
    "quota exceeded|maximum number of ports|requires a subnet|requires a fixedip|is still in use"
    "|already in use|no (more )?fixed ip|invalid volume|already attached|invalid key_name"
    "|security.group .*not found|unable to find security.group",
    re.IGNORECASE,
)
_BUSY = re.compile("is locked|while it is in|is not ready", re.IGNORECASE)


@contextmanager
def passing_refusals() -> Iterator[None]:
    """Raise `Busy` or `Blocked` for a refusal that time, or other work of the operation, may cure."""
    try:
        yield
    except NoAnswer:
        raise
    except CloudError as error:
        if error.status == 409 and _BUSY.search(error.message):
            raise Busy(str(error)) from error
        if _IN_THE_WAY.search(error.message):
            raise Blocked(str(error)) from error
        raise
