"""Which of a project's security group rules are written inside their groups, and which by themselves."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from setpoint.model.capture import Found, Project
from setpoint.model.values import Json, Value
from setpoint.resources.capturing import without_defaults
from setpoint.resources.neutron.capturing import DEFAULT_GROUP, Wiring, wiring
from setpoint.resources.neutron.rules import ANY_PROTOCOL, RULE, identity
from setpoint.resources.rest_capturing import changed

_OPEN_EGRESS = {identity({"direction": "egress", "ethertype": each}) for each in ("IPv4", "IPv6")}
_separate: WeakKeyDictionary[Project, dict[str, Json]] = WeakKeyDictionary()


async def describe_group(project: Project, group: Json, plain: Found) -> Found | None:
    if group["name"] == DEFAULT_GROUP:
        return None
    wires, separate, caveats = await wiring(project), await _separate_rules(project), []
    others = [each for each in _rules(group) if project.is_owned(each["id"]) or not _has_property(each)]
    if not all(map(_has_property, others)):
        caveats.append("keeps its rules for address groups, which no template can have.")
    inline = [each for each in _rules(group) if each["id"] not in separate and each not in others]
    egress = [each for each in inline if each["direction"] == "egress"]
    if set(map(identity, egress)) == _OPEN_EGRESS and not any(each.get("description") for each in egress):
        inline = [each for each in inline if each not in egress]
    elif not egress:
        caveats.append("has no rule for egress. No template can say that, so a copy would allow all egress.")
    rules = [_inline(wires, each) for each in inline]
    data = {"given_rules": [each["id"] for each in others]} if others else {}
    return replace(plain, properties=changed(plain, rules=rules or None), caveats=caveats, data=data)


async def describe_rules(project: Project) -> list[Found]:
    wires, found = await wiring(project), []
    for rule in (await _separate_rules(project)).values():
        group, remote = rule["security_group_id"], rule.get("remote_group_id")
        properties = {"security_group": wires.group(group), **_common(rule)}
        if (protocol := rule.get("protocol") or ANY_PROTOCOL) != "tcp":
            properties["protocol"] = protocol
        properties |= {"remote_group": wires.group(remote)} if remote else {}
        label = (
            f"{wires.groups[group]['name']} {rule.get('protocol') or ''} {rule.get('port_range_min') or ''}"
        )
        found.append(
            Found(rule["id"], " ".join(label.split()), properties, goes_with=[group], part_of=[group])
        )
    return found


async def _separate_rules(project: Project) -> dict[str, Json]:
    """Those that were added to the default group, and those that would close a cycle of groups."""
    if project not in _separate:
        groups = sorted((await wiring(project)).groups.values(), key=lambda each: (each["name"], each["id"]))
        added = [each for group in groups if group["name"] == DEFAULT_GROUP for each in _added(group)]
        linking = [
            rule
            for group in groups
            for rule in _rules(group)
            if group["name"] != DEFAULT_GROUP and rule.get("remote_group_id") not in (None, group["id"])
        ]
        # A rule by itself cannot leave out the protocol, and an egress rule also closes its group.
        linking.sort(key=lambda rule: (rule["direction"] != "egress", bool(rule.get("protocol"))))
        _separate[project] = {each["id"]: each for each in (*added, *_closing_cycles(linking))}
    return _separate[project]


def _added(group: Json) -> Iterator[Json]:
    among_members = {
        identity({"direction": "ingress", "ethertype": each, "remote_group_id": group["id"]})
        for each in ("IPv4", "IPv6")
    }
    given = among_members | _OPEN_EGRESS
    return (each for each in _rules(group) if identity(each) not in given and _has_property(each))


def _closing_cycles(rules: list[Json]) -> Iterator[Json]:
    needs: dict[str, set[str]] = defaultdict(set)
    for rule in rules:
        group, remote = rule["security_group_id"], rule["remote_group_id"]
        seen, waiting = {remote}, [remote] if remote not in needs[group] else []
        while waiting:
            waiting += (new := needs[waiting.pop()] - seen)
            seen |= new
        if group in seen:
            yield rule
        else:
            needs[group].add(remote)


def _rules(group: Json) -> list[Json]:
    def order(rule: Json) -> tuple[Json, ...]:
        return rule["direction"] != "ingress", rule.get("port_range_min") or 0, repr(identity(rule))

    return sorted(group["security_group_rules"], key=order)


def _has_property(rule: Json) -> bool:
    return not rule.get("remote_address_group_id")


def _common(rule: Json) -> dict[str, Value]:
    written = {key: without_defaults(schema, rule.get(key)) for key, schema in RULE.items()}
    return {key: value for key, value in written.items() if value is not None}


def _inline(wires: Wiring, rule: Json) -> dict[str, Value]:
    written = ({"protocol": rule["protocol"]} if rule.get("protocol") else {}) | _common(rule)
    if remote := rule.get("remote_group_id"):
        written["remote_mode"] = "remote_group_id"
        written |= {} if remote == rule["security_group_id"] else {"remote_group_id": wires.group(remote)}
    return written
