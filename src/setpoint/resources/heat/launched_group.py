"""The base of the groups whose members are made from a launch configuration.

Without a rolling policy, a member keeps the configuration from which it was made. So the data has
`launches`, each configuration that is still in use, and `launched`, that of each member.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from setpoint.model.batches import Rolling
from setpoint.model.capabilities import CustomSyntax, ImplicitDependencies, SiblingChecks
from setpoint.model.cloud import Cloud
from setpoint.model.groups import BalancedType, Expansion, Facts, GroupState, Member
from setpoint.model.problems import InvalidInput
from setpoint.model.resource_type import Objection, Sibling, Siblings
from setpoint.model.schema import Attribute, Property
from setpoint.model.values import (
    Json,
    Properties,
    Secret,
    Unknown,
    Value,
    displayable,
    first_unknown,
    has_secret,
    is_known,
    marked_like,
    reveal,
    secret_texts,
    select,
)
from setpoint.resources.aws.auto_scaling.launch_configuration import LaunchConfiguration
from setpoint.resources.aws.ec2.volume import TAG
from setpoint.resources.heat.members import without_nulls
from setpoint.resources.heat.scaling_group import Data, SizedGroup
from setpoint.template.registry import SCALED_RESOURCE

SHARED = {
    "AvailabilityZones": Property(
        "list",
        "Required but ignored, since Nova picks each instance's zone.",
        required=True,
        no_effect="Nova chooses each instance's zone",
    ),
    "LoadBalancerNames": Property(
        "list", "Names of resources in this stack that are told which instances serve."
    ),
    "Tags": Property(
        "list", "Pairs that become each instance's metadata.", items=Property("map", properties=TAG)
    ),
}
POLICY = Property(
    "map",
    "Brings a new launch configuration to running instances, in batches.",
    properties={
        "MinInstancesInService": Property(
            "integer", "How many instances must keep serving throughout.", default=0
        ),
        "MaxBatchSize": Property("integer", "How many instances are changed at once.", default=1),
        "PauseTime": Property(
            "string", "The pause between batches, such as `PT1M30S`, of at most an hour.", default="PT0S"
        ),
    },
)
_DURATION = re.compile(r"PT(?:([0-9]{1,9})H)?(?:([0-9]{1,9})M)?(?:([0-9]{1,9})S)?")
_LONGEST_PAUSE = 3600
_COPIED = ("ImageId", "InstanceType", "KeyName", "SecurityGroups")


def _seconds(duration: str) -> int | None:
    found = _DURATION.fullmatch(duration)
    return (
        sum(int(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True))
        if found
        else None
    )


class LaunchedGroup(SizedGroup, BalancedType, CustomSyntax, ImplicitDependencies, SiblingChecks):
    attributes = {"InstanceList": Attribute("string", "The instances' addresses, joined by commas.")}
    tag_keys: ClassVar[tuple[str, ...]] = ()
    """Further tags whose value is the group's name."""
    members_property = "Instances"

    def balancers(self, properties: Properties) -> Sequence[str]:
        names = reveal(properties.get("LoadBalancerNames"))
        return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        for name in self.balancers(me.properties):
            if siblings.named(name) is None:
                yield Objection(f"There is no resource {name!r} in this stack", ("LoadBalancerNames",))

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return filter(None, map(siblings.named, self.balancers(me.properties)))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        for policy in update_policy.values():
            if isinstance(policy, dict) and is_known(policy):
                if (seconds := _seconds(policy["PauseTime"])) is None or seconds > _LONGEST_PAUSE:
                    yield Objection("PauseTime must be a duration such as PT1M30S, of at most an hour.")
                if policy["MaxBatchSize"] < 1:
                    yield Objection("MaxBatchSize must be at least 1.")

    def rolling(self, properties: Properties, update_policy: Properties, creating: bool) -> Rolling | None:
        [policy] = (update_policy.get(key) for key in self.update_policy)
        if creating or not policy or not is_known(policy):
            return None
        return Rolling(
            policy["MaxBatchSize"],
            _seconds(policy["PauseTime"]) or 0,
            max(0, policy["MinInstancesInService"]),
        )

    def redefines_members(self, before: Properties, after: Properties, update_policy: Properties) -> bool:
        key = "LaunchConfigurationName"
        return before[key] != after[key] and any(update_policy.values())

    def members(self, properties: Properties, group_state: GroupState, data: Data) -> list[Member] | None:
        if (pattern := self._pattern(properties, group_state, data)) is None:
            return None
        launch = str(reveal(properties["LaunchConfigurationName"]) or "")
        rolls = launch != data.get("launch") and any(group_state.update_policy.values())
        before = {} if rolls else data.get("launched", {})
        launched = {name: before.get(name, launch) for name in data["members"]}
        launches = {**data.get("launches", {}), launch: _stored(pattern)}
        data.update(
            launch=launch,
            launched=launched,
            launches={key: launches[key] for key in {launch, *launched.values()}},
        )
        return [
            replace(pattern if used == launch else _restored(launches[used]), name=name)
            for name, used in launched.items()
        ]

    def _pattern(self, properties: Properties, group_state: GroupState, data: Data) -> Member | None:
        if (around := group_state.lookups) is None:
            return None
        config: Member | None = Member("", "", {"InstanceId": properties.get("InstanceId")})
        if reference := reveal(properties["LaunchConfigurationName"]):
            config = around.declared(LaunchConfiguration.name, reference)
        if config is None:
            if isinstance(reference, Unknown):
                return None
            if reference in data.get("launches", {}):  # An update has replaced it, and not reached the group.
                return _restored(data["launches"][reference])
            raise InvalidInput(
                "LaunchConfigurationName must refer to a launch configuration of the same stack"
            )
        given = _without_unset(config.properties)
        if source := reveal(given.pop("InstanceId", None)):
            # It is read once, since the group may outlive it.
            copied = data.get("copied", {}).get(source) or (
                around.ask(f"server {source}", partial(_copy, source)) if isinstance(source, str) else source
            )
            data["copied"] = {source: copied}
            given = without_nulls({key: select(copied, [key]) for key in _COPIED}) | given
        if subnets := properties.get("VPCZoneIdentifier"):
            given["SubnetId"] = select(subnets, [0])
        given["Tags"] = self._tags(properties["Tags"], group_state.path.rpartition("/")[2])
        return Member("", SCALED_RESOURCE, given, config.metadata)

    def _tags(self, declared: Value, group: str) -> Value:
        if unknown := first_unknown(declared):
            return replace(unknown, derivation=f"{unknown.derivation} with the group's tags")
        tags = reveal(declared) or []
        own = () if any(tag["Key"].startswith("metering.") for tag in tags) else ("metering.groupname",)
        tags = [*tags, *({"Key": key, "Value": group} for key in (*own, *self.tag_keys))]
        return Secret(tags) if has_secret(declared) else tags

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        if name == "show":
            return None
        if name not in self.attributes:
            raise InvalidInput(f"The group has no attribute '{name}'")
        addresses = [members.attribute(each.name, "PublicIp") for each in expansion.members]
        if unknown := first_unknown(addresses):
            return replace(unknown, derivation=f"{unknown.derivation} among {reveal(addresses)}")
        listed = ",".join(str(each or "0.0.0.0") for each in reveal(addresses)) or None
        return Secret(listed) if has_secret(addresses) else listed


def _without_unset(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _without_unset(item) for key, item in without_nulls(value).items()}
    return [_without_unset(item) for item in value] if isinstance(value, list) else value


def _stored(pattern: Member) -> Json:
    secret = [key for key, value in pattern.properties.items() if has_secret(value)]
    stored = {
        "properties": reveal(dict(pattern.properties)),
        "secret": secret,
        "metadata": reveal(pattern.metadata),
    }
    if has_secret(pattern.metadata):
        stored["masked_metadata"] = displayable(pattern.metadata)
        stored["metadata_secrets"] = sorted(secret_texts(pattern.metadata))
    return stored


def _restored(stored: Json) -> Member:
    given = {
        key: Secret(value) if key in stored["secret"] else value
        for key, value in stored["properties"].items()
    }
    metadata = stored["metadata"]
    if "masked_metadata" in stored:
        metadata = marked_like(metadata, stored["masked_metadata"], stored["metadata_secrets"])
    return Member("", SCALED_RESOURCE, given, metadata)


async def _copy(server: str, cloud: Cloud) -> Json:
    found = (await cloud.compute.get(f"/servers/{await cloud.resolve('nova.server', server)}"))["server"]
    groups = list(dict.fromkeys(group["name"] for group in found.get("security_groups", ())))
    values = ((found["image"] or {}).get("id"), found["flavor"]["id"], found["key_name"], groups)
    return dict(zip(_COPIED, values, strict=True))
