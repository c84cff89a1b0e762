"""A policy for `--policy-command`: no data is lost, and SSH is not opened to everyone."""

import json
import sys
from collections.abc import Iterator
from typing import Any

SSH = 22


def opens_ssh(rule: dict[str, Any]) -> bool:
    from_anywhere = rule.get("remote_ip_prefix") in (None, "0.0.0.0/0", "::/0")
    from_a_group = rule.get("remote_group") or rule.get("remote_mode") == "remote_group_id"
    if rule.get("direction") == "egress" or from_a_group or not from_anywhere:
        return False
    low, high = rule.get("port_range_min"), rule.get("port_range_max")
    # A value that is known only after apply, or masked, is text. Assume the worst of it.
    has_port = not (isinstance(low, int) and isinstance(high, int)) or low <= SSH <= high
    return has_port and rule.get("protocol") in (None, "tcp", "6")


def objections(plan: dict[str, Any]) -> Iterator[str]:
    for change in plan["changes"]:
        after = change["after"] or {}
        if change["data_loss"]:
            yield f"{change['resource']} would lose {change['loses']}"
        rules = {
            "OS::Neutron::SecurityGroup": after.get("rules", []),
            "OS::Neutron::SecurityGroupRule": [after],
        }
        if after and any(map(opens_ssh, rules.get(change["type"], []))):
            yield f"{change['resource']} opens SSH to everyone"


if found := list(objections(json.load(sys.stdin))):
    sys.exit("\n".join(found))
