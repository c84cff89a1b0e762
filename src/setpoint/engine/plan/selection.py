"""`--target` and `--exclude`: the resources that a partial update leaves as they are."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from setpoint.engine.plan.graph import Edges, reached, reversed_edges
from setpoint.engine.state.names import join, paths_above
from setpoint.engine.state.tree import Tree
from setpoint.model.plans import Action, Change
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import ResourceInstance


@dataclass(frozen=True)
class Selection:
    """Paths, relative to one stack."""

    targets: Sequence[str] = ()
    """With none, everything is a target."""
    excluded: Sequence[str] = ()

    def split(
        self, at: str, edges: Edges, stored: Collection[str]
    ) -> tuple[set[str], dict[str, "Selection"]]:
        """The names that are left out of the stack at this path, and the selections in nested stacks."""
        names = {*edges, *stored}
        (targets, inner_targets), (excluded, inner_excluded) = (
            _by_name(at, paths, names, edges) for paths in (self.targets, self.excluded)
        )
        whole = targets | reached([*targets, *inner_targets], edges) if self.targets else names
        held = names - whole - inner_targets.keys()
        held |= excluded | reached([*excluded, *inner_excluded], reversed_edges(edges))
        inner = {
            name: Selection(() if name in whole else inner_targets[name], inner_excluded.get(name, ()))
            for name in (inner_targets.keys() - whole | inner_excluded.keys()) - held
        }
        return held, inner


def _by_name(
    at: str, paths: Iterable[str], names: Collection[str], declared: Collection[str]
) -> tuple[set[str], dict[str, list[str]]]:
    """The names that are given whole, and by name the paths that lead further in."""
    whole, inner = set[str](), dict[str, list[str]]()
    for name, _, rest in (path.partition("/") for path in paths):
        if name not in names:
            raise InvalidInput(
                Problem(f"There is no resource {join(at, name)!r}.", None, did_you_mean(name, names))
            )
        if not rest:
            whole.add(name)
        elif name in declared:
            inner.setdefault(name, []).append(rest)
        else:
            raise InvalidInput(
                f"{join(at, name)} is no longer in the template, so it can be chosen only as a whole."
            )
    return whole, inner


def left_out_instances(tree: Tree, held: Mapping[str, Collection[str]]) -> dict[ResourceInstance, str]:
    """Each instance that is left out, with the path that would include it: its own, or its nested stack's."""
    return {
        each: join(stack, name)
        for stack, names in held.items()
        for name in names
        for instance in tree.at(join(stack, name))
        for each in (instance, *tree.inside(instance))
    }


def left_out_users(
    tree: Tree, held: Mapping[str, Collection[str]], changes: Sequence[Change]
) -> Iterator[str]:
    """A blocker for each object that goes while a resource that is left out may still use it."""
    if not held:
        return
    stored, users = tree.paths(), dict[str, str]()
    in_part = {each for path in held for each in (*paths_above(path), path)}
    for path, instance in stored.values():
        if path in in_part or instance.name in held.get(path.rpartition("/")[0], ()):
            users |= dict.fromkeys(instance.requires, path)
    for change in changes:
        if change.action in (Action.DELETE, Action.REPLACE) or change.subtree:
            path = change.resource
            above = (each for at in (*paths_above(path), path) for each in tree.at(at))
            if user := next((users[each.id] for each in above if each.id in users), None):
                yield f"{path}: {user} may use it, and is left out, in whole or in part. Include that too."
