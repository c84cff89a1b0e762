"""The status and the type that Heat's clients expect for each kind of failure."""

from http import HTTPStatus

from setpoint.model.cloud import CloudError
from setpoint.model.operations import InProgress, NotNow, StackExists, TooManyStacks
from setpoint.model.problems import SetpointError
from setpoint.model.usage import StateFull
from setpoint.model.values import Json
from setpoint.store.errors import StoreError

_KINDS: dict[type[SetpointError], tuple[int, str]] = {
    StackExists: (409, "StackExists"),
    InProgress: (409, "ActionInProgress"),
    NotNow: (400, "NotSupported"),
    TooManyStacks: (400, "RequestLimitExceeded"),
    StateFull: (400, "RequestLimitExceeded"),
    CloudError: (503, "HTTPServiceUnavailable"),
}


class Refused(Exception):
    """An error answer. `kind` is its `type`, by default named after the status: `HTTPBadRequest`."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.message = HTTPStatus(status), message
        self.kind = kind or f"HTTP{self.status.phrase.replace(' ', '')}"

    @property
    def body(self) -> Json:
        return {
            "code": self.status.value,
            "title": self.status.phrase,
            "explanation": f"{self.status.description}.",
            "error": {"type": self.kind, "traceback": None, "message": self.message},
        }


def bad_request(message: str) -> Refused:
    return Refused(400, message)


def not_found(entity: str, name: str) -> Refused:
    return Refused(404, f"The {entity} ({name}) could not be found.", "EntityNotFound")


def not_supported(message: str) -> Refused:
    return Refused(400, message, "NotSupported")


def over_limit(message: str) -> Refused:
    return Refused(400, message, "RequestLimitExceeded")


def refusal_for(error: SetpointError) -> Refused:
    if isinstance(error, StoreError):  # Its message names the operator's files and servers.
        return Refused(503, "The service cannot use its state just now. Try again.")
    usual = (400, "StackValidationFailed")
    status, kind = next((_KINDS[each] for each in type(error).__mro__ if each in _KINDS), usual)
    return Refused(status, str(error), kind)
