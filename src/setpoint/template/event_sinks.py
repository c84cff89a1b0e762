"""An environment's `event_sinks`: the queues to which a stack's events are posted."""

import re
from dataclasses import dataclass, field

from setpoint.model.problems import Position, did_you_mean
from setpoint.model.values import Json
from setpoint.template.reading import Reader
from setpoint.template.source import Map, Seq
from setpoint.template.values import kind_name, quoted

_ZAQAR = "zaqar-queue"
_QUEUE_NAME = re.compile(r"(?!\.+$)[A-Za-z0-9_.-]{1,64}")
_MOST = 16


@dataclass(frozen=True)
class EventSink:
    queue: str
    ttl: int | None
    position: Position = field(compare=False)

    def written(self) -> dict[str, Json]:
        return {"type": _ZAQAR, "target": self.queue} | ({"ttl": self.ttl} if self.ttl else {})


class SinkReader(Reader):
    """Gathers the sinks of several environments."""

    def __init__(self) -> None:
        super().__init__()
        self.sinks: list[EventSink] = []

    def add(self, environment: Map) -> None:
        if not (listed := environment.get("event_sinks")):
            return
        if not isinstance(listed, Seq):
            self.report(
                f"'event_sinks' must be a list, not {kind_name(listed)}", environment.at("event_sinks")
            )
            return
        for index, node in enumerate(listed):
            if (sink := self._sink(node, listed.at(index))) and sink not in self.sinks:
                if len(self.sinks) == _MOST:
                    self.report(f"The stack is over the limit of {_MOST} event sinks", sink.position)
                    return
                self.sinks.append(sink)

    def _sink(self, node: Json, at: Position) -> EventSink | None:
        if not isinstance(node, Map) or "type" not in node:
            self.report("Each of the event_sinks must be a map with a type and a target", at)
        elif node["type"] != _ZAQAR:
            hint = did_you_mean(node["type"], [_ZAQAR]) or f"There is only {_ZAQAR}."
            self.report(f"Unknown type of event sink {quoted(node['type'])}", node.at("type"), hint)
        elif not (isinstance(queue := node.get("target"), str) and _QUEUE_NAME.fullmatch(queue)):
            hint = "It has up to 64 letters, digits, dots, hyphens and underscores."
            self.report("An event sink's target must be the name of a queue", at, hint)
        elif (ttl := node.get("ttl")) is not None and not (type(ttl) is int and 0 < ttl < 2**31):
            self.report("An event sink's ttl must be a whole number of seconds", node.at("ttl"))
        else:
            self.only(node, ("type", "target", "ttl"), "key of an event sink")
            return EventSink(queue, ttl, at)
        return None
