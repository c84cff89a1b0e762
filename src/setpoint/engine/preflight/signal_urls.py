"""Blocks a command's plan that counts on signals which its own listener would never get."""

from collections.abc import Iterator, Sequence

from setpoint.engine.plan.decision import Decision
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Callbacks
from setpoint.model.plans import Action, Plan
from setpoint.model.values import Unknown, leaves


def signal_blockers(engine: EngineContext, plan: Plan, decisions: Sequence[Decision]) -> list[str]:
    if not engine.callback_config.listens_briefly:
        return []
    changing = [each for each in decisions if each.action is not Action.IMPORT]
    return sorted({*_missed_later(engine, changing), *_sent_elsewhere(engine, plan, changing)})


def _missed_later(engine: EngineContext, decisions: Sequence[Decision]) -> Iterator[str]:
    """The objects, such as alarms, that would call a scaling policy or a workflow after the command."""
    stored = dict(engine.tree.walk(engine.tree.root.id, current=True))
    kinds = {path: engine.type_of(each) for path, each in stored.items()}
    kinds |= {each.desired.path: each.desired.type for each in decisions}
    called = {path: Callbacks.of(kind) for path, kind in kinds.items() if Callbacks.of(kind).acts_later}
    for decision in (each for each in decisions if called and not each.desired.type.local):
        for leaf in leaves(dict(decision.properties)):
            for path, callbacks in called.items():
                if isinstance(leaf, Unknown):
                    is_url = leaf.path == path and leaf.attribute in callbacks.url_attributes
                else:
                    given = stored[path].callback if path in stored else None
                    is_url = bool(given and given.url in str(leaf) and given.key in str(leaf))
                if is_url:
                    yield (
                        f"{decision.desired.path}: It would signal {path} when this command no longer "
                        "listens. Run `setpoint serve` on this state, and give its address as --signal-url, "
                        "with --signal-listen off."
                    )


def _sent_elsewhere(engine: EngineContext, plan: Plan, decisions: Sequence[Decision]) -> Iterator[str]:
    """The waits for a guest that was given another URL."""
    url, tree = engine.callback_config.signal_url, engine.tree
    moved = {
        path: each
        for path, each in tree.walk(tree.root.id, current=True)
        if each.credentials.get("url") not in (None, "", url)
        and Callbacks.of(engine.type_of(each)).calls_back(each.properties)
    }
    going = {each.resource for each in plan.changes if each.action in (Action.DELETE, Action.REPLACE)}
    waits = [
        (path, path)
        for path in going & moved.keys()
        if Callbacks.of(engine.type_of(moved[path])).calls_back_when_deleted(moved[path])
    ]
    for decision in decisions if moved else ():
        waiter, kind = decision.desired.path, decision.desired.type
        texts = [each for each in leaves(dict(decision.properties)) if isinstance(each, str)]
        for path in moved.keys() - going:
            instance = moved[path]
            if instance.guest is not None:  # A deployment, which its guest runs again when it changes.
                is_waiting = path == waiter
            else:  # A server that is given a deployment, or a handle that is put to use.
                is_named = any(text == instance.physical_id or instance.id in text for text in texts)
                is_waiting = is_named and bool(
                    engine.type_of(instance).local or Callbacks.of(kind).calls_back(decision.properties)
                )
            waits += [(waiter, path)] * is_waiting
    for waiter, path in waits:
        old = moved[path].credentials["url"]
        yield (
            f"{waiter}: It would wait for a guest that calls back at {old}, since {path} was made with that. "
            f"Give --signal-url {old}."
        )
