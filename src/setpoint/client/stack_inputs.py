"""The values of the parameters and inputs that a stacks file gives a stack."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeAlias

from setpoint.client.session import Session
from setpoint.client.stacks_file import Input, StackEntry
from setpoint.engine.views.outputs import Output
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import Secret, Unknown, Value
from setpoint.template.documents import template_document

PlannedOutputs: TypeAlias = Mapping[str, Mapping[str, Value]]


def check_names(entry: StackEntry, bundle: Bundle) -> None:
    data = template_document(bundle.template, bundle.files[bundle.template]).data
    declared = data.get("parameters") or data.get("Parameters") or {}
    problems = [
        Problem(
            f"The template of stack {entry.name} has no parameter '{name}'", at, did_you_mean(name, declared)
        )
        for name, at in entry.positions.items()
        if isinstance(declared, dict) and name not in declared
    ]
    if problems:
        raise InvalidInput(*problems)


def local_values(entry: StackEntry, overridden: Collection[str]) -> dict[str, Value]:
    """The values that need no cloud. An output stands there as unknown."""
    values, problems = dict(entry.parameters), list[Problem]()
    for name, each in entry.inputs.items():
        try:
            if name not in overridden:
                values[name] = (
                    Unknown(f"stack {each.source}", each.output) if each.kind == "output" else each.read()
                )
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(*problems)
    return values


async def output_values(
    session: Session, wanted: Mapping[str, Input], planned: PlannedOutputs
) -> tuple[dict[str, Value], list[tuple[str, str]]]:
    """Each input's value, with its secrets marked, and the key and the output of each source."""
    values, sources, stored = {}, set[tuple[str, str]](), dict[str, dict[str, Output]]()
    for name, each in wanted.items():
        stacks = (await session.of_stack(each.source)).stacks
        sources.add((stacks.root(each.source).key, each.output))
        if each.source in planned:
            _require_output(each, planned[each.source])
            values[name] = _of_stack(each.source, planned[each.source][each.output])
            continue
        if not stacks.exists(each.source):
            advice = "Bring that one up first, or all of them with --all."
            raise InvalidInput(Problem(f"Stack {each.source} does not exist yet", each.position, advice))
        if each.source not in stored:
            stored[each.source] = {output.name: output for output in await stacks.outputs(each.source)}
        _require_output(each, stored[each.source])
        output = stored[each.source][each.output]
        # With no value the parameter would silently take its default.
        if output.error or output.value is None:
            why = f"cannot be computed: {output.error}" if output.error else "has no value"
            raise InvalidInput(
                Problem(f"The output {each.output} of stack {each.source} {why}", each.position)
            )
        values[name] = Secret(output.value) if output.is_secret else output.value
    return values, sorted(sources)


def _require_output(wanted: Input, outputs: Mapping[str, Value]) -> None:
    if wanted.output not in outputs:
        message = f"Stack {wanted.source} has no output '{wanted.output}'"
        raise InvalidInput(Problem(message, wanted.position, did_you_mean(wanted.output, outputs)))
    if outputs[wanted.output] is None:
        raise InvalidInput(
            Problem(f"The output {wanted.output} of stack {wanted.source} has no value", wanted.position)
        )


def _of_stack(stack: str, value: Value) -> Value:
    """The value with each unknown named after its stack, so that it is not taken for one of ours."""
    if isinstance(value, Unknown):
        return replace(value, path=f"{stack}:{value.path}")
    if isinstance(value, Secret):
        return Secret(_of_stack(stack, value.value))
    if isinstance(value, dict):
        return {key: _of_stack(stack, item) for key, item in value.items()}
    return [_of_stack(stack, item) for item in value] if isinstance(value, list) else value
