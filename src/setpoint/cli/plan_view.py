"""A plan as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from urllib.parse import unquote

import click

from setpoint.cli.differences import difference_lines
from setpoint.cli.login_view import show_login
from setpoint.cli.output import counted, say, some_of, styled
from setpoint.model.cloud import Login
from setpoint.model.plans import Action, Change, Difference, Plan, Roll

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
_LONG_RUN, _SHOWN_OF_RUN = 60, 30
_DISRUPTIONS = {"reboot": "it reboots", "network": "its network traffic is cut"}
_LOSSES_REPEATED = 10
_WIDEST_COLUMN = 48
_INDENT = " " * 6


def show_plan(plan: Plan, login: Login, *, err: bool = False) -> None:
    show_login(login, err=err)
    say("\n".join(plan_lines(plan)), err=err)


def plan_lines(plan: Plan, subject: str = "") -> Iterator[str]:
    if plan.changes:
        yield styled(f"Plan for {subject or f'stack {plan.stack}'}", bold=True)
        yield ""
        yield from _change_lines(plan)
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
    for warning in plan.warnings:
        yield f"{styled('warning:', 'yellow', bold=True)} {styled(warning)}"
    for blocker in plan.blockers:
        yield f"{styled('blocked:', 'red', bold=True)} {styled(blocker)}"
    if plan.changes:
        yield styled(f"Plan: {summary(plan)}.", bold=True)


def _roll_lines(roll: Roll) -> Iterator[str]:
    terms = [f"{len(roll.batches):,} {'batch' if len(roll.batches) == 1 else 'batches'}"]
    terms += [f"{roll.pause:g} seconds apart"] if roll.pause else []
    terms += [f"with at least {roll.min_in_service} in service"] if roll.min_in_service else []
    yield f"{styled(roll.group, bold=True)} changes in {', '.join(terms)}:"
    for number, batch in enumerate(roll.batches[:_SHOWN_OF_RUN], 1):
        names = [f"{name} (temporary)" if name in roll.surge_members else name for name in batch]
        yield styled(f"  batch {number}: {some_of(names)}")
    if (more := len(roll.batches) - _SHOWN_OF_RUN) > 0:
        yield f"  and {more:,} more (-f json lists them)"
    if roll.leaving:
        yield styled(f"  deleted at the end: {some_of(roll.leaving)}")
    yield ""


def summary(plan: Plan) -> str:
    counts = Counter(change.action for change in plan.changes)
    text = ", ".join(f"{counts[action]:,} to {action}" for action in Action if counts[action])
    losses = sum(change.data_loss for change in plan.changes)
    return f"{text}; {losses:,} with DATA LOSS" if losses else text


def _change_lines(plan: Plan) -> Iterator[str]:
    widths = (
        min(_WIDEST_COLUMN, max(len(change.resource) for change in plan.changes)),
        min(_WIDEST_COLUMN, max(len(_type_of(change)) for change in plan.changes)),
    )

    def is_plain(change: Change) -> bool:
        alone = change.resource not in plan.dragged_along
        return change.action is Action.CREATE and not change.destructive and alone

    for plain, group in groupby(plan.changes, is_plain):
        run = list(group)
        shown = run[:_SHOWN_OF_RUN] if plain and len(run) > _LONG_RUN else run
        for change in shown:
            yield from _describe(change, plan, widths)
        if folded := run[len(shown) :]:
            yield from _fold(folded)


def _type_of(change: Change) -> str:
    """The type to show for a change. For a nested template, that is its file's name."""
    return unquote(change.resource_type.rpartition("/")[2])


def _fold(changes: Sequence[Change]) -> Iterator[str]:
    yield f"  {styled('+ create ', 'green', bold=True)}  ... and {len(changes):,} more (-f json lists them):"
    for type_name, count in Counter(_type_of(change) for change in changes).most_common():
        yield styled(f"{_INDENT}{count:>12,}  {type_name}", dim=True)


def _describe(change: Change, plan: Plan, widths: tuple[int, int]) -> Iterator[str]:
    mark, colour = _LOOKS[change.action]
    action = styled(f"{mark} {change.action:<7}", colour, bold=True)
    heading = f"  {action}  {styled(change.resource.ljust(widths[0]), bold=True)}  "
    if change.action in (Action.CREATE, Action.DELETE):
        yield heading + styled(f"{_type_of(change):<{widths[1]}}  {change.reason}", dim=True)
    else:
        yield heading + styled(_type_of(change), dim=True)
        yield f"{_INDENT}{styled('why:', dim=True)} {styled(change.reason)}"
    yield from (_INDENT + line for line in _details(change, plan))


def _details(change: Change, plan: Plan) -> Iterator[str]:
    for difference in change.differences:
        yield from difference_lines(difference.property, difference.old, difference.new, _note(difference))
    if change.action is Action.REPLACE:
        order = "the old one is deleted first" if change.delete_first else "the new one is created first"
        yield f"{styled('order:', dim=True)} {order}"
    elif change.delete_first:
        yield f"{styled('order:', dim=True)} it is deleted first, before the rest has succeeded"
    if change.because_of:
        yield f"{styled('because of:', dim=True)} {styled(some_of(change.because_of))}"
    if dragged := plan.dragged_along.get(change.resource):
        yield f"{styled('drags along:', dim=True)} {styled(some_of(dragged))}"
    if change.cascade:
        yield f"{styled('also deletes:', dim=True)} {styled(some_of([str(each) for each in change.cascade]))}"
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
