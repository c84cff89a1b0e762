"""A stack's status reason in Heat's words, which clients and consumers of notifications look for."""

from setpoint.model.reasons import ReasonCode
from setpoint.model.records import Event, Progress


def stack_reason(record: Progress | Event, path: str = "") -> str:
    """A stack's status reason in Heat's words. `path` is given for a nested stack."""
    verb, data = record.state.partition("_")[0], record.reason_data
    match record.reason_code:
        case ReasonCode.STARTED:
            return f"Stack {verb} started"
        case ReasonCode.COMPLETED:
            return f"Stack {verb} completed successfully"
        case ReasonCode.RESOURCE_FAILED if data:
            where = ".".join(f"resources.{name}" for name in data["path"].removeprefix(f"{path}/").split("/"))
            return f"Resource {verb} failed: {data['type'] or 'Error'}: {where}: {data['message']}"
    return record.reason
