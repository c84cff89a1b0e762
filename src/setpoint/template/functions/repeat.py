"""The `repeat` function."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

from setpoint.model.values import Unknown, Value
from setpoint.template import limits
from setpoint.template.expressions import Call, Expression, Function, decided, on_values
from setpoint.template.functions.arguments import require_keys
from setpoint.template.values import Refusal, check_size, derive, is_reference, kind_name, measure


class _Filler:
    """Fills in copies of the template, and counts the text that it makes."""

    def __init__(self) -> None:
        self.characters, self._most = 0, limits.current().result_characters

    def fill(self, node: Value, pairs: Sequence[tuple[str, Value]]) -> Value:
        if isinstance(node, str):
            return self._fill_text(node, pairs)
        if isinstance(node, list):
            return [self.fill(item, pairs) for item in node]
        if isinstance(node, dict):
            return {decided(self.fill(key, pairs)): self.fill(item, pairs) for key, item in node.items()}
        if isinstance(node, Unknown) and not is_reference(node):
            return derive("repeat", [node, [list(pair) for pair in pairs]])
        return node

    def _fill_text(self, text: str, pairs: Sequence[tuple[str, Value]]) -> Value:
        for index, (placeholder, value) in enumerate(pairs):
            if isinstance(value, str):
                if count := text.count(placeholder):
                    if (size := self.characters + len(text) + count * len(value)) > self._most:
                        check_size(characters=size)
                    text = text.replace(placeholder, value)
            elif isinstance(value, Unknown):
                if text == placeholder and (is_reference(value) or index == len(pairs) - 1):
                    return value
                if placeholder in text:
                    return derive("repeat", [text, [list(pair) for pair in pairs[index:]]], "string")
            else:
                hint = "Put numbers in quotes."
                raise Refusal(f"each item of for_each must be text, not {kind_name(value)}", suggestion=hint)
        self.characters += len(text)
        return text


def _repeat(args: Value, *, maps: bool, pairwise: bool) -> Value:
    loops = decided(args["for_each"])
    if not isinstance(loops, dict) or not loops or not all(isinstance(key, str) for key in loops):
        raise Refusal("for_each must be a map of one or more placeholders to lists")
    in_step = pairwise and not args.get("permutations", True)
    for items in map(decided, loops.values()):
        if not (
            items is None or isinstance(items, list) or (isinstance(items, dict) and maps and not in_step)
        ):
            raise Refusal(f"each value of for_each must be a list, not {kind_name(items)}")
    if in_step and len({len(items) for items in loops.values() if items is not None}) > 1:
        raise Refusal("without permutations, the lists of for_each must be equally long")
    lists = [list(items or ()) for items in loops.values()]
    copies = min(map(len, lists)) if in_step else math.prod(map(len, lists))
    size = measure(args["template"])
    check_size(values=copies * size.values * len(lists), characters=copies * size.characters)
    paired = [[(key, item) for item in items] for key, items in zip(loops, lists, strict=True)]
    rows = zip(*paired, strict=False) if in_step else itertools.product(*paired)
    return list(map(partial(_Filler().fill, args["template"]), rows))


def _shape(args: Expression, *, pairwise: bool) -> None:
    require_keys(args, "for_each", "template")
    if pairwise and not isinstance(args.get("permutations", True), bool):
        raise Refusal("permutations must be written as true or false")


def _check(args: Expression) -> None:
    if not isinstance(args["for_each"], dict | Call):
        raise Refusal(f"for_each must be a map, not {kind_name(args['for_each'])}")


def _variant(*, maps: bool, pairwise: bool) -> Function:
    run = on_values(partial(_repeat, maps=maps, pairwise=pairwise), "list", partial=True, fixed=True)
    return Function(run, partial(_shape, pairwise=pairwise), _check)


OVER_LISTS = _variant(maps=False, pairwise=False)
OVER_MAPS = _variant(maps=True, pairwise=False)
PAIRWISE = _variant(maps=True, pairwise=True)
