"""A plan as Markdown, for a pull request. Users' text appears only as code, so it stays text."""

import re
from collections.abc import Iterator

import click

from setpoint.cli.folding import fold
from setpoint.cli.login_view import login_lines
from setpoint.cli.plan_view import plan_lines, summary, type_of
from setpoint.model.cloud import Login
from setpoint.model.plans import Change, Plan
from setpoint.model.problems import harmless

_MOST_ROWS = 100


def plan_markdown(plan: Plan, login: Login) -> str:
    return "\n".join(_lines(plan, login))


def _lines(plan: Plan, login: Login) -> Iterator[str]:
    yield f"### Plan for stack {_code(plan.stack)}\n"
    yield f"**{summary(plan) or 'No resource changes'}.**\n"
    losses = [
        f"{_code(change.resource)} loses {_code(change.loses)}" for change in plan.changes if change.loses
    ]
    yield from _alert("CAUTION", "The plan is blocked.", [_code(each) for each in plan.blockers])
    yield from _alert("CAUTION", "DATA LOSS. This cannot be undone.", losses)
    warnings = (*login.source.warnings(), *plan.template_warnings, *plan.warnings)
    yield from _alert("WARNING", "Warnings", [_code(each) for each in warnings])
    yield from _alert(
        "NOTE", "Drift in the cloud", [f"{_code(each.resource)}: {_code(each.reason)}" for each in plan.drift]
    )
    if entries := fold(plan, lambda change: [_notes(change)]):
        yield "| Action | Resource | Type | Notes |\n|---|---|---|---|"
        shown = (
            sorted(entries, key=lambda entry: not entry.change.destructive)
            if len(entries) > _MOST_ROWS
            else entries
        )
        for entry in shown[:_MOST_ROWS]:
            count = f" ({len(entry.members):,})" if len(entry.members) > 1 else ""
            change = entry.change
            cells = change.action, _code(entry.path) + count, _code(type_of(change)), _notes(change)
            yield f"| {' | '.join(cells)} |"
        yield f"\nThe details have {len(entries) - _MOST_ROWS:,} more.\n" if len(entries) > _MOST_ROWS else ""
    text = click.unstyle("\n".join([*login_lines(login), *plan_lines(plan, narrow=True)]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    # A mark in the first column gets its colour.
    text = re.sub(r"(?m)^  (?=[-+~!*=>] )", "", text)
    yield f"<details><summary>Details</summary>\n\n{fence}diff\n{text}\n{fence}\n\n</details>\n"


def _notes(change: Change) -> str:
    notes = {
        "**DATA LOSS**": change.data_loss,
        "overwrites a change made by hand": change.overwrites,
        "reboots": change.disruption == "reboot",
        "cuts traffic": change.disruption == "network",
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _alert(kind: str, title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"> [!{kind}]\n> **{title}**"
        yield from (f"> - {item}" for item in items[:_MOST_ROWS])
        yield f"> - and {len(items) - _MOST_ROWS:,} more\n" if len(items) > _MOST_ROWS else ""


def _code(text: str) -> str:
    """A code span. Where a character could end that or a table's cell, all punctuation becomes entities."""
    text = harmless(text)
    if text.strip() and not re.search(r"[`|\\<]", text):
        return f"`{text}`"
    return "<code>{}</code>".format(re.sub(r"[^\w /,.-]|_", lambda found: f"&#{ord(found[0])};", text))
