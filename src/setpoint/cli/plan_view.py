"""A plan as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from urllib.parse import unquote

import click

from setpoint.cli.differences import difference_lines, property_lines
from setpoint.cli.drift_view import drift_lines
from setpoint.cli.folding import Entry, fold
from setpoint.cli.login_view import login_lines
from setpoint.cli.output import counted, protected_names, say, styled, warning_line
from setpoint.cli.wrapping import fitted, width
from setpoint.model.cloud import Login
from setpoint.model.plans import Action, Change, Difference, OutputChange, Plan, Roll
from setpoint.model.problems import first_few
from setpoint.model.retirement import registry_entries

_LOOKS = {
    Action.CREATE: ("+", "green"),
    Action.UPDATE: ("~", "yellow"),
    Action.REPLACE: ("!", "magenta"),
    Action.RECOVER: ("*", "cyan"),
    Action.DELETE: ("-", "red"),
    Action.RETAIN: ("=", "blue"),
    Action.IMPORT: (">", "cyan"),
}
_EFFECTS = {"replace": "forces replacement", "rebuild": "forces a rebuild"}
_LONG_RUN, _SHOWN_OF_RUN = 200, 30
_ALIGNED_FROM = 100
_DISRUPTIONS = {"reboot": "it reboots", "network": "its network traffic is cut"}
_LOSSES_REPEATED = 10
_WIDEST_COLUMN = 48
_INDENT = " " * 6


def show_plan(plan: Plan, login: Login, *, err: bool = False) -> None:
    lines = [*login_lines(login), *plan_lines(plan, narrow=(width(err=err) or _ALIGNED_FROM) < _ALIGNED_FROM)]
    say("\n".join(fitted(lines, err=err)), err=err)


def plan_lines(plan: Plan, subject: str = "", *, narrow: bool = False) -> Iterator[str]:
    """With `narrow`, the types are not aligned in a column."""
    if plan.drift:
        yield styled("Drift in the cloud (applied -> found)", bold=True)
        yield ""
        yield from drift_lines(plan.drift)
        undone = {change.resource for change in plan.changes if change.overwrites or change.instance_id}
        if any(
            each.repair == "converge" and not each.loses and each.resource not in undone
            for each in plan.drift
        ):
            yield "  Changes made by hand stay, unless this plan says so. --converge undoes them."
        yield ""
    if plan.changes:
        yield styled(f"Plan for {subject or f'stack {plan.stack}'}", bold=True)
        yield ""
        yield from _change_lines(plan, narrow)
        yield ""
    if plan.outputs:
        yield styled("Outputs", bold=True)
        yield ""
        for output in plan.outputs:
            yield from _output_lines(output)
        yield ""
    if plan.protects:
        yield styled(f"Protected from now on: {first_few(protected_names(plan.protects))}")
        yield ""
    for roll in plan.rolls:
        yield from _roll_lines(roll)
    if losses := [change for change in plan.changes if change.loses]:
        yield _alarm(f"DATA LOSS in {counted(len(losses), 'resource')}. This cannot be undone.")
        for change in losses[:_LOSSES_REPEATED]:
            yield styled(f"  {change.resource} loses {change.loses}", "red")
        if len(losses) > _LOSSES_REPEATED:
            yield styled(f"  and {len(losses) - _LOSSES_REPEATED:,} more, marked above", "red")
        yield ""
    yield from map(warning_line, plan.warnings)
    for blocker in plan.blockers:
        yield f"{styled('blocked:', 'red', bold=True)} {styled(blocker)}"
    yield from _registry_lines(plan)
    if plan.changes:
        yield styled(f"Plan: {summary(plan)}.", bold=True)


def _registry_lines(plan: Plan) -> Iterator[str]:
    """The environments that get past retired types, each ready to be copied."""
    choices = registry_entries(plan.blocker_codes)
    for choice, entries in choices.items():
        purpose = "make the successors" if choice == "successors" else "go on without these objects"
        yield from ("", f"To {purpose}, put this in a file and give it with -e:", "", "resource_registry:")
        yield from (styled(f"  {name}: {target}") for name, target in entries.items())
    if choices:
        yield ""


def _roll_lines(roll: Roll) -> Iterator[str]:
    terms = [f"{len(roll.batches):,} {'batch' if len(roll.batches) == 1 else 'batches'}"]
    terms += [f"{roll.pause:g} seconds apart"] if roll.pause else []
    terms += [f"with at least {roll.min_in_service} in service"] if roll.min_in_service else []
    yield f"{styled(roll.group, bold=True)} changes in {', '.join(terms)}:"
    for number, batch in enumerate(roll.batches[:_SHOWN_OF_RUN], 1):
        names = [f"{name} (temporary)" if name in roll.surge_members else name for name in batch]
        yield styled(f"  batch {number}: {first_few(names)}")
    if (more := len(roll.batches) - _SHOWN_OF_RUN) > 0:
        yield f"  and {more:,} more (-f json lists them)"
    if roll.leaving:
        yield styled(f"  deleted at the end: {first_few(roll.leaving)}")
    yield ""


def summary(plan: Plan) -> str:
    counts = Counter(change.action for change in plan.changes)
    text = ", ".join(f"{counts[action]:,} to {action}" for action in Action if counts[action])
    losses = sum(change.data_loss for change in plan.changes)
    return f"{text}; {losses:,} with DATA LOSS" if losses else text


def _output_lines(output: OutputChange) -> Iterator[str]:
    mark, colour = _LOOKS[output.action]
    if output.action is Action.UPDATE:
        lines = difference_lines(output.name, output.before, output.after)
    else:
        lines = list(property_lines(output.name, output.after)) or [styled(output.name)]
    yield from (f"  {styled(mark, colour, bold=True)} {line}" for line in lines)


def _change_lines(plan: Plan, narrow: bool) -> Iterator[str]:
    entries = fold(plan, lambda change: list(_details(change, plan)))
    widths = (
        min(_WIDEST_COLUMN, max(len(entry.path) for entry in entries)) * (not narrow),
        min(_WIDEST_COLUMN, max(len(type_of(change)) for change in plan.changes)) * (not narrow),
    )

    def is_plain(entry: Entry) -> bool:
        alone = entry.change.resource not in plan.dragged_along
        return entry.change.action is Action.CREATE and not entry.change.destructive and alone

    for plain, group in groupby(entries, is_plain):
        run = list(group)
        shown = run[:_SHOWN_OF_RUN] if plain and len(run) > _LONG_RUN else run
        for entry in shown:
            yield from _describe(entry, widths)
        if left_out := run[len(shown) :]:
            yield from _count(left_out)


def type_of(change: Change) -> str:
    """The type to show for a change. For a nested template, that is its file's name."""
    return unquote(change.resource_type.rpartition("/")[2])


def _count(entries: Sequence[Entry]) -> Iterator[str]:
    counts = Counter(type_of(entry.change) for entry in entries for _ in entry.members)
    mark = styled("+ create ", "green", bold=True)
    yield f"  {mark}  ... and {counts.total():,} more (-f json lists them):"
    for type_name, count in counts.most_common():
        yield styled(f"{_INDENT}{count:>12,}  {type_name}", dim=True)


def _describe(entry: Entry, widths: tuple[int, int]) -> Iterator[str]:
    change, (mark, colour) = entry.change, _LOOKS[entry.change.action]
    action = styled(f"{mark} {change.action:<7}", colour, bold=True)
    heading = f"  {action}  {styled(entry.path.ljust(widths[0]), bold=True)}  "
    if change.action in (Action.CREATE, Action.DELETE) and widths[1]:
        yield heading + styled(f"{type_of(change):<{widths[1]}}  {entry.reason}", dim=True)
    else:
        yield heading + styled(type_of(change), dim=True)
        if entry.reason != "it is new":
            yield f"{_INDENT}{styled('why:', dim=True)} {styled(entry.reason)}"
    if len(entry.members) > 1:
        yield f"{_INDENT}{styled(f'{len(entry.members):,} members:', dim=True)} {styled(entry.member_names)}"
    yield from (_INDENT + line for line in entry.details)


def _details(change: Change, plan: Plan) -> Iterator[str]:
    if change.action is Action.CREATE:
        for name, value in (change.after or {}).items():
            yield from property_lines(name, value)
    for difference in change.differences:
        yield from difference_lines(difference.property, difference.old, difference.new, _note(difference))
    if change.action is Action.REPLACE:
        order = "the old one is deleted first" if change.delete_first else "the new one is created first"
        yield f"{styled('order:', dim=True)} {order}"
    elif change.delete_first:
        yield f"{styled('order:', dim=True)} it is deleted first, before the rest has succeeded"
    if change.because_of:
        yield f"{styled('because of:', dim=True)} {styled(first_few(change.because_of))}"
    if dragged := plan.dragged_along.get(change.resource):
        yield f"{styled('drags along:', dim=True)} {styled(first_few(dragged))}"
    if change.cascade:
        yield f"{styled('also deletes:', dim=True)} {styled(', '.join(map(str, change.cascade)))}"
    if change.left_behind:
        yield f"{styled('leaves behind:', dim=True)} {styled(', '.join(map(str, change.left_behind)))}"
    if change.disruption:
        yield f"{styled('disruption:', 'yellow')} {_DISRUPTIONS[change.disruption]}"
    if change.loses:
        yield f"{_alarm('DATA LOSS')} {styled(change.loses, 'red', bold=True)}"


def _note(difference: Difference) -> str:
    if effect := _EFFECTS.get(difference.effect):
        return styled(f"({effect}{'' if difference.known else ' if it differs'})", "magenta")
    return ""


def _alarm(text: str) -> str:
    return click.style(f"!! {text} !!", fg="bright_white", bg="red", bold=True)
