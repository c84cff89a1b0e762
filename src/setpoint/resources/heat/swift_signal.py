"""OS::Heat::SwiftSignal."""

from urllib.parse import unquote

from setpoint.model.schema import Property, Range
from setpoint.model.steps import ReadContext
from setpoint.resources.heat.swift_signal_handle import SwiftSignalHandle
from setpoint.resources.heat.wait_condition import WaitCondition
from setpoint.resources.swift import api


class SwiftSignal(WaitCondition):
    """A wait condition on a `SwiftSignalHandle`. As in Heat, successes still count for its successor."""

    name = "OS::Heat::SwiftSignal"
    service = api.SERVICE
    properties = {
        **WaitCondition.properties,
        "count": Property(
            "integer",
            "How many signals of success complete the wait.",
            default=1,
            constraints=[Range(1, 1000)],
        ),
    }
    handle_kinds, handle_noun = frozenset({SwiftSignalHandle.name}), "SwiftSignalHandle"
    spends_successes = False

    def handle_id(self, context: ReadContext) -> str:
        return unquote(str(context.properties["handle"]).partition("?")[0].rpartition("/")[2])
