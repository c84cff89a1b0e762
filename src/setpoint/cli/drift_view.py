"""Drift as text, with the step that would undo each."""

from collections.abc import Iterator, Sequence

from setpoint.cli.differences import difference_lines
from setpoint.cli.output import styled
from setpoint.model.drift import Drift

_INDENT = " " * 6


def drift_lines(found: Sequence[Drift]) -> Iterator[str]:
    for each in found:
        status = styled(
            f"{each.status:<10}", "red" if each.status in ("deleted", "broken") else "yellow", bold=True
        )
        yield f"  {status}  {styled(each.resource, bold=True)}  {styled(each.resource_type, dim=True)}"
        yield from (_INDENT + line for line in _details(each))


def _details(drift: Drift) -> Iterator[str]:
    if not drift.differences:
        yield styled(drift.reason)
    for each in drift.differences:
        yield from difference_lines(each.property, each.declared, each.actual)
    if drift.repair == "replace" or drift.loses:
        step = f"--replace {drift.resource}" if drift.repair == "replace" else "--converge"
        loss = styled(f", and LOSES {drift.loses}", "red", bold=True) if drift.loses else ""
        yield f"{styled(f'{step} undoes this', 'magenta')}{loss}"
    if drift.advice:
        yield styled(drift.advice)
