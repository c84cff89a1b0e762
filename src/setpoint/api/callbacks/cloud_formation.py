"""DescribeStackResource, the one action of CloudFormation's API that guests use."""

import json
from collections.abc import Callable
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from starlette.requests import Request
from starlette.responses import Response

from setpoint.api.bodies import JsonResponse
from setpoint.api.callbacks import signatures
from setpoint.api.errors import Refused
from setpoint.engine.guests.signals import SignalTarget
from setpoint.model.problems import harmless
from setpoint.model.values import Json, timestamp

_ACTION = "DescribeStackResource"


def describe(request: Request, body: bytes, by_key: Callable[[str], SignalTarget | None]) -> Response:
    parameters = dict(request.query_params) | dict(parse_qsl(body.decode(errors="replace")))
    as_json = parameters.get("ContentType") == "JSON"
    try:
        guest = by_key(signatures.access_key(request, parameters))
        if guest is None or not signatures.is_signed(request, body, parameters, guest):
            raise signatures.denied()
        if parameters.get("Action") != _ACTION:
            raise Refused(400, f"The only action is {_ACTION}.")
        if guest.instance.heat_callback.only_signals:
            raise signatures.denied()
        given, name = guest.callback, parameters.get("LogicalResourceId", "")
        if parameters.get("StackName") not in (given.stack_name, given.stack_arn) or not (
            found := guest.readable(name)
        ):
            raise signatures.denied()
    except Refused as refusal:
        code = "AccessDenied" if refusal.status == 403 else "InvalidAction"
        error = {"Type": "Sender", "Code": code, "Message": refusal.message}
        return _reply("ErrorResponse", {"Error": error}, as_json, refusal.status)
    instance, metadata = found.instance, found.metadata()
    detail = {
        "StackName": given.stack_name,
        "StackId": given.stack_arn,
        "LogicalResourceId": instance.name,
        "PhysicalResourceId": instance.physical_id or "",
        "ResourceType": instance.type_name,
        "ResourceStatus": instance.state,
        "LastUpdatedTimestamp": timestamp(instance.updated_at or instance.created_at),
        "Metadata": metadata if as_json else json.dumps(metadata),
    }
    return _reply(f"{_ACTION}Response", {f"{_ACTION}Result": {"StackResourceDetail": detail}}, as_json, 200)


def _reply(name: str, content: Json, as_json: bool, status: int) -> Response:
    if as_json:
        return JsonResponse({name: content}, status)
    return Response(ElementTree.tostring(_element(name, content)), status, media_type="application/xml")


def _element(name: str, content: Json) -> ElementTree.Element:
    element = ElementTree.Element(name)
    if isinstance(content, dict):
        element.extend(_element(*each) for each in content.items())
    else:
        element.text = harmless(content)
    return element
