"""`protect` and `unprotect`: edits of the paths that are protected. The cloud is left alone."""

from setpoint.engine.operations.edits import Edit, Editor
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import is_within
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput, Problem


async def protect(engine: EngineContext, path: str = "") -> Edit:
    root = engine.tree.root
    if path:
        engine.tree.require(path)

    def carry_out(_editor: Editor) -> None:
        root.protected = sorted({*root.protected, path})
        root.unprotected = [each for each in root.unprotected if each != path]

    return Edit("protect", Plan(root.name, ()), carry_out, path)


async def unprotect(engine: EngineContext, path: str = "") -> Edit:
    """Lift the protection that was given to exactly this path, and no other."""
    root = engine.tree.root
    others = [each for each in root.protected if each != path]
    related = [each for each in others if is_within(path, each) or is_within(each, path)]
    names = ", ".join(each or "the whole stack" for each in related)
    if path not in root.protected and related:
        message = f"{path or f'Stack {root.name}'} has no protection of its own."
        raise InvalidInput(Problem(message, suggestion=f"Lift each as it was given: {names}."))
    if path and path not in root.protected:
        engine.tree.require(path)

    def carry_out(_editor: Editor) -> None:
        root.protected, root.unprotected = others, sorted({*root.unprotected, path})

    return Edit("unprotect", Plan(root.name, ()), carry_out, path)
