"""Answers that one listing gives ahead of time, so that reading many objects takes few requests."""

from dataclasses import dataclass

from setpoint.model.cloud import Query
from setpoint.model.values import Json


@dataclass(frozen=True)
class Prefetched:
    """What a GET of this path would answer. For a listing, the answer is its items."""

    service: str
    path: str
    answer: Json
    query: Query | None = None
    version: str | None = None
