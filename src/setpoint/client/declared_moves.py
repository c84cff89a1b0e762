"""Checks the moves of a stacks file against each other, and follows their chains."""

from collections.abc import Mapping, Sequence

from setpoint.client.stacks_file import StackEntry
from setpoint.model.declarations import Move
from setpoint.model.problems import Position, did_you_mean
from setpoint.template.reading import Reader

_Place = tuple[str, str]


def resolve_moves(
    written: Sequence[tuple[Move, Position]], stacks: Mapping[str, StackEntry], reader: Reader
) -> list[Move]:
    """Each old path with its last place: after `a: b` and `b: c`, both a and b move to c."""
    onward: dict[_Place, tuple[_Place, Position]] = {}
    taken: set[_Place] = set()
    for move, at in written:
        old, new = (move.source, move.old_path), (move.target, move.new_path)
        if move.source not in stacks:
            reader.report(f"The file has no stack '{move.source}'", at, did_you_mean(move.source, stacks))
        elif stacks[move.source].cloud != stacks[move.target].cloud:
            reader.report(
                f"Nothing can move from stack {move.source} to {move.target}, which has another cloud", at
            )
        elif old in onward:
            reader.report(f"{_shown(old)} is moved to both {_shown(onward[old][0])} and {_shown(new)}", at)
        elif new in taken:
            reader.report(f"Two resources are moved to {_shown(new)}", at)
        elif move.new_path in stacks[move.target].adoptions:
            reader.report(f"{_shown(new)} is both adopted and moved to", at)
        else:
            onward[old] = new, at
            taken.add(new)
    last: dict[_Place, _Place] = {}
    for old, (_, at) in onward.items():
        chain, new = {old: None}, onward[old][0]
        while new in onward and new not in chain and new not in last:
            chain[new], new = None, onward[new][0]
        if new in chain:
            reader.report(
                f"The moves of {_shown(old)} go round in a circle", at, "Swap two names in two updates."
            )
            return []
        last |= dict.fromkeys(chain, last.get(new, new))
        for place in (old, last[old]):
            if outer := next((each for each in _above(place) if each in onward), None):
                message = f"{_shown(place)} is inside {_shown(outer)}, which is moved too"
                reader.report(message, at, "Make those moves in two updates.")
    return [Move(*old, *last[old]) for old in onward]


def _above(place: _Place) -> list[_Place]:
    stack, path = place
    return [(stack, path[:at]) for at, letter in enumerate(path) if letter == "/"]


def _shown(place: _Place) -> str:
    return ":".join(place)
