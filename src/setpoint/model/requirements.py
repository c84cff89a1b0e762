"""What a cloud must offer for a change to be made on it, since releases and deployments differ."""

from dataclasses import dataclass
from typing import TypeAlias

from setpoint.model.cloud import Cloud


@dataclass(frozen=True)
class ApiVersion:
    """A microversion, or a minor version of Octavia's API."""

    service: str
    number: str

    async def is_offered(self, cloud: Cloud) -> bool:
        return await cloud.service(self.service).supports(self.number)

    def __str__(self) -> str:
        return f"{self.service} API {self.number}"


@dataclass(frozen=True)
class Extension:
    """An extension of Neutron's API."""

    alias: str
    formerly: str = ""
    """The alias under which older releases have it."""

    async def is_offered(self, cloud: Cloud) -> bool:
        return await cloud.has_extension(self.alias) or await cloud.has_extension(self.formerly)

    def __str__(self) -> str:
        return f"Neutron's extension {self.alias}"


Feature: TypeAlias = ApiVersion | Extension


@dataclass(frozen=True)
class Requirement:
    """A feature without which one change cannot be made."""

    feature: Feature
    purpose: str
    """What needs it, as the subject of a sentence."""
    path: tuple[str | int, ...] = ()
    """Leads to the value that asks for it."""
    advice: str = ""
    """How to do without it."""
