"""One JSON object a line on standard error, each with the id of the request that it belongs to."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor

# At their lower levels these would print requests, with their tokens and bodies.
_QUIET = (
    *("keystoneauth", "openstack", "urllib3", "procrastinate", "psycopg", "alembic", "asyncio", "uvicorn"),
    *("oslo", "oslo_messaging", "oslo_policy", "stevedore", "amqp", "kombu"),
)


def start_logging(level: str) -> None:
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        _frames_only,
    ]
    structlog.configure(
        [structlog.stdlib.filter_by_level, *common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    renderer = structlog.processors.JSONRenderer()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=common))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    for name in _QUIET:
        logging.getLogger(name).setLevel(logging.WARNING)


def _frames_only(_logger: object, _method: str, entry: EventDict) -> EventDict:
    """Log only an exception's type and frames, since its message may quote a tenant's secret."""
    given = entry.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)
        entry["exception"] = type(error).__name__
        entry["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return entry
