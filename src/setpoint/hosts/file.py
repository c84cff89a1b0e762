"""Reading the hosts file. Numbers and booleans count as the text that is written, since Nova stores text."""

import re
from dataclasses import dataclass
from functools import cached_property

from setpoint.hosts.placement import CUSTOM_TRAIT, TRAIT_RULE
from setpoint.hosts.spec import Maintenance
from setpoint.model.problems import InvalidInput, Position, Problem, did_you_mean
from setpoint.resources.nova import aggregate_rules as rules
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Refusal, Wanted
from setpoint.template import limits
from setpoint.template.parsing import parse
from setpoint.template.reading import Reader
from setpoint.template.source import Map, Seq, locate

HOST_NAME = re.compile(r"[a-zA-Z0-9._-]{1,255}")
AGGREGATE_KEYS = (ZONE_KEY, "metadata", "hosts", "state")
HOST_KEYS = ("traits", "maintenance", "reason")
MAINTENANCE = {
    "none": Maintenance.NONE,
    "manual": Maintenance.MANUAL,
    "termination": Maintenance.TERMINATION,
}


@dataclass(frozen=True)
class DeclaredHost:
    """One entry of `hosts`. A field that is None is not managed."""

    traits: frozenset[str] | None = None
    maintenance: Maintenance | None = None
    reason: str = ""


@dataclass(frozen=True)
class HostsFile:
    aggregates: list[Wanted]
    hosts: dict[str, DeclaredHost]
    source: Map

    def at(self, *path: str | int) -> Position:
        return locate(self.source, path, Position(self.source.file), key=True)

    def at_member(self, aggregate: str, host: str | None) -> Position:
        index = self._members.get((aggregate, host), -1)
        return self.at("aggregates", aggregate, "hosts" if host else ZONE_KEY, index)

    @cached_property
    def _members(self) -> dict[tuple[str, str | None], int]:
        lists = {name: node.get("hosts", ()) for name, node in self.source["aggregates"].items()}
        return {(name, host): index for name, hosts in lists.items() for index, host in enumerate(hosts)}

    def refuse(self, refusals: list[Refusal]) -> None:
        if refusals:
            raise InvalidInput(
                *(Problem(each.message, self.at_member(each.aggregate, each.host)) for each in refusals)
            )


def decode(url: str, content: bytes) -> str:
    if len(content) > (most := limits.current().file_bytes):
        raise InvalidInput(Problem(f"The file is over the limit of {limits.size(most)}", Position(url)))
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        at = Position(url, content.count(b"\n", 0, error.start) + 1)
        raise InvalidInput(Problem("The file is not UTF-8 text", at, "Save it as UTF-8.")) from None


def read(url: str, text: str) -> HostsFile:
    parsed = parse(url, text, as_written=True)
    if not isinstance(parsed.data, Map):
        raise InvalidInput(Problem("A hosts file is a map with `aggregates`, `hosts` or both", Position(url)))
    reader, source = _Reader(), parsed.data
    # A repeated key would silently drop what was declared first.
    reader.problems += [Problem(each.message, each.position, each.suggestion) for each in parsed.warnings]
    reader.only(source, ("aggregates", "hosts"), "section")
    declared, hosts = reader.section(source, "aggregates"), reader.section(source, "hosts")
    result = HostsFile(
        [each for name in declared if (each := reader.aggregate(declared, name))],
        {name: host for name in hosts if (host := reader.host(hosts, name))},
        source,
    )
    if reader.problems:
        raise InvalidInput(*reader.problems)
    retired = {name for name, host in result.hosts.items() if host.maintenance is Maintenance.TERMINATION}
    result.refuse(
        [each for each in rules.hosts_in_two_zones({}, result.aggregates) if each.host not in retired]
    )
    return result


class _Reader(Reader):
    def aggregate(self, parent: Map, name: str) -> Wanted | None:
        if reason := rules.bad_name(name):
            self.report(f"The name of an aggregate {reason}", parent.key_at(name))
        if (node := self.entry(parent, name, "aggregate")) is None:
            return None
        self.only(node, AGGREGATE_KEYS, "aggregate key")
        state = self.text(node, "state")
        if state not in (None, "present", "absent"):
            self.report("'state' must be present or absent", node.at("state"))
        if state == "absent" and len(node) > 1:
            self.report(f"The aggregate '{name}' is absent, so it can have no other key", node.at("state"))
        if (zone := self.text(node, ZONE_KEY)) and (reason := rules.bad_name(zone, zone=True)):
            self.report(f"The name of a zone {reason}", node.at(ZONE_KEY))
        hosts = self.names(node, "hosts", HOST_NAME, "a host name: letters, digits and ._-")
        return Wanted(name, zone, self.metadata(node), hosts, state == "absent")

    def metadata(self, node: Map) -> dict[str, str] | None:
        if "metadata" not in node:
            return None
        if not isinstance(given := node["metadata"], Map):
            self.report("'metadata' must be a map", node.at("metadata"), "Write {} to have none.")
            return None
        if ZONE_KEY in given:
            self.report("The zone is not metadata here", given.key_at(ZONE_KEY), "Put it beside 'metadata'.")
        for key in given:
            if not isinstance(given[key], str):
                self.report(f"The value of '{key}' must be text", given.at(key), 'Write "" for an empty one.')
        values = {key: value for key, value in given.items() if isinstance(value, str)}
        for key, reason in rules.bad_metadata(values):
            self.report(reason, given.key_at(key))
        return values

    def host(self, parent: Map, name: str) -> DeclaredHost | None:
        if not HOST_NAME.fullmatch(name):
            self.report(f"'{name}' is not a host name: letters, digits and ._-", parent.key_at(name))
        if (node := self.entry(parent, name, "host")) is None:
            return None
        self.only(node, HOST_KEYS, "host key")
        word, reason = self.text(node, "maintenance"), self.text(node, "reason") or ""
        maintenance = None if word is None else MAINTENANCE.get(word or "none")
        if word and maintenance is None:
            message = "'maintenance' must be manual, termination or none"
            self.report(message, node.at("maintenance"), did_you_mean(word, MAINTENANCE))
        elif reason and not maintenance:
            self.report("'reason' goes with maintenance: manual or termination", node.key_at("reason"))
        if len(reason) > rules.LONGEST:
            self.report(f"'reason' is over Nova's limit of {rules.LONGEST} characters", node.at("reason"))
        return DeclaredHost(self.names(node, "traits", CUSTOM_TRAIT, TRAIT_RULE), maintenance, reason)

    def text(self, node: Map, key: str) -> str | None:
        """The text under a key: None if the key is left out, and empty if it has no value."""
        if isinstance(node.get(key), Map | Seq):
            self.report(f"'{key}' must be text", node.at(key))
            return None
        return (node[key] or "") if key in node else None

    def names(self, node: Map, key: str, pattern: re.Pattern[str], rule: str) -> frozenset[str] | None:
        if key not in node:
            return None
        if not isinstance(listed := node[key], Seq):
            self.report(f"'{key}' must be a list", node.at(key), "Write [one, two], or [] to have none.")
            return None
        for index, item in enumerate(listed):
            if not (isinstance(item, str) and pattern.fullmatch(item)):
                what = f"'{item}'" if isinstance(item, str) else "This item"
                self.report(f"{what} is not {rule}", listed.at(index))
        return frozenset(item for item in listed if isinstance(item, str))
