"""Taking up links and dropping them, so that only what was made or adopted here is ever removed.

A link that exists already is shared if another resource holds it as its own, and is otherwise only used. It
is removed by the last resource that holds it. The record is saved before a link is asked for, and cleared
after it is gone, so either can be cut short and run again.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import TypeAlias

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.links import HOLDS, TAKEN_OVER, Hold, as_record
from setpoint.model.removals import Cascaded, Link
from setpoint.model.steps import Blocked, Context, Failed, ReadContext, Update
from setpoint.model.values import Properties

Look: TypeAlias = Callable[[], Awaitable[Iterable[Link]]]
Change: TypeAlias = Callable[[Sequence[Link]], Awaitable[object]]


def record(context: Context, holds: Iterable[Hold] = (), without: Iterable[Link] = ()) -> None:
    """Save the instance's holds, with `holds` added and `without` removed.

    A type whose resources are only links calls this in `prepare` with neither, or it would seem to have
    adopted them.
    """
    held = {**context.links.held(), **{each.link: each for each in holds}}
    for link in without:
        held.pop(link, None)
    if (entries := as_record(held.values())) != context.data.get(HOLDS):
        context.save(**{HOLDS: entries})
    context.links.reindex()


@asynccontextmanager
async def locked(context: Context, links: Iterable[Link]) -> AsyncIterator[None]:
    """Keeps one resource from removing a link that another has just seen."""
    async with AsyncExitStack() as stack:
        for link in sorted(set(links)):
            await stack.enter_async_context(context.cloud.lock(repr(link)))
        yield


def hold_for(context: Context, link: Link, own: Hold | None) -> Hold | None:
    """The hold to record for a link that exists already. None if no resource holds it."""
    if own:
        return replace(own, declared=True)
    other = context.links.holder(link, lambda each: each.hold.ours) or context.links.holder(link)
    if other and other.hold.ours:
        context.save(**{TAKEN_OVER: True})
    return replace(other.hold, declared=True) if other else None


async def take(
    context: Context,
    links: Collection[Link],
    look: Look,
    add: Change,
    refusal: Callable[[Link], str] | None = None,
) -> None:
    """Hold these, and `add` those that `look` does not find.

    With a `refusal`, one that exists and that no resource holds blocks the step.
    """
    async with locked(context, links):
        present, held = set(await look() if links else ()), context.links.held()
        holds = {
            link: hold_for(context, link, held.get(link)) if link in present else Hold(link) for link in links
        }
        for link, hold in holds.items():
            if hold is None and refusal:
                raise Blocked(refusal(link))
        record(context, (hold or Hold(link, ours=False) for link, hold in holds.items()))
        if missing := [link for link in holds if link not in present]:
            try:
                await add(missing)
            except (CloudError, Failed) as error:
                if not isinstance(error, NoAnswer):  # What was refused may yet be made by somebody else.
                    with suppress(CloudError):
                        record(context, without=set(missing) - held.keys() - set(await look()))
                raise


async def is_wanted(context: Context, link: Link) -> bool:
    """Whether another resource of the template declares it, or a link to an end that it cannot tell yet."""
    return bool(await context.links.in_template(link) or await context.links.in_template(link[:2]))


def is_last(context: Context, hold: Hold) -> bool:
    """Whether the link goes when this hold does."""
    links = context.links
    return (
        hold.ours
        and not links.holder(hold.link, lambda each: each.keeps)
        and not links.was_retained(hold.link)
    )


async def drop(context: Context, links: Iterable[Link], remove: Change, *, updating: bool = False) -> None:
    """Stop holding these, and `remove` those that are left to nobody else. They may be gone already.

    When `updating`, one that another resource is about to declare is kept for it, and so never interrupted.
    The engine calls the type's `unlink` for such a link once the template has been reached.
    """
    links = list(links)
    async with locked(context, links):
        held = context.links.held()
        holds = [held[link] for link in links if link in held]
        kept = {
            each.link: replace(each, declared=False)
            for each in holds
            if updating and await is_wanted(context, each.link)
        }
        leaving = [each for each in holds if each.link not in kept]
        if doomed := [each.link for each in leaving if is_last(context, each)]:
            await remove(doomed)
        if holds:
            record(context, kept.values(), (each.link for each in leaving))


def unwanted(context: Context, kind: str, wanted: Collection[Link] = ()) -> list[Link]:
    """The links of this kind that it holds, apart from these."""
    staying = set(wanted)
    return [link for link in context.links.held() if link[0] == kind and link not in staying]


def strays(
    context: Context, update: Update | None, links: Callable[[Properties], Iterable[Link]]
) -> set[Link]:
    """The links that were reported as drift, if the operation was approved to undo that."""
    if not update or not update.attempts or not context.links.converging:
        return set()
    return set(links(update.attempts[-1])) - set(links(update.before)) - set(links(context.properties))


def take_strays(context: Context, links: Iterable[Link]) -> None:
    """Make them its own, so that it may drop them."""
    held = context.links.held()
    record(context, (Hold(link) for link in links if link not in held))


def cascaded(context: ReadContext, noun: str, link: Link, object_id: str = "") -> Cascaded:
    """A link that goes with one of its ends. It is somebody else's if another stack declares it."""
    foreign = context.links.holder(link, lambda each: each.stays and not each.here)
    return Cascaded(noun, object_id or "/".join(link[1:]), own=not foreign)
