"""Whether the members of a group have the attributes that `get_attr` asks of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from setpoint.model.groups import Expansion, GroupType, Member
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Value, has_secret, is_known
from setpoint.template.expressions import PLACEHOLDERS, Call, Placeholders, evaluate, live_calls
from setpoint.template.functions.references import reads_attribute
from setpoint.template.resource import Resource
from setpoint.template.stack import Stack
from setpoint.template.validation.calls import check_attribute
from setpoint.template.validation.report import Notes
from setpoint.template.values import Refusal


@dataclass
class Sample(Placeholders):
    """A typical member of a group, as the facts that the group's attributes are made from."""

    kind: GroupType
    member: Member
    resource: Resource

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        check_attribute(self.resource, name)
        return super().attribute(resource, name, path)


def check_member_attributes(
    calls: Sequence[Call], stack: Stack, samples: Mapping[str, Sample], notes: Notes, certain: bool
) -> None:
    for call, reached in live_calls(calls, stack.scope, certain):
        if not reads_attribute(call):
            continue
        try:
            args = evaluate(call.args, stack.scope, PLACEHOLDERS)
        except InvalidInput:
            continue  # reported with the call
        if len(args) < 2 or not all(isinstance(name, str) for name in args[:2]) or args[0] not in samples:
            continue
        if not is_known(args) or has_secret(args):
            continue
        sample = samples[args[0]]
        if not sample.kind.knows_attribute(args[1]):
            continue  # reported with the call
        try:
            sample.kind.group_attribute(Expansion([sample.member]), sample, args[1], args[2:])
        except Refusal as refusal:
            problems = call.error(refusal, stack.scope).problems
            notes.add(problems, warning=not reached or sample.resource.type is None)
        except InvalidInput as error:
            # The sample says nothing of which other members there are.
            if not args[1].startswith("resource."):
                notes.add(
                    (
                        replace(p, position=call.position, parents=stack.scope.parents)
                        for p in error.problems
                        if not p.position
                    ),
                    warning=True,
                )
