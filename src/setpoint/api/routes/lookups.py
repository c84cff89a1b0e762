"""A stack that is given by its name, id or ARN alone is redirected to its full address."""

from starlette.responses import Response

from setpoint.api.call import Call, segment
from setpoint.api.dispatch import Routes
from setpoint.api.errors import not_found

route = Routes()

_ANY = "GET POST PUT PATCH DELETE"


def _redirect(call: Call, name: str, rest: str = "") -> Response:
    found = call.find(call.reach, id=name) or call.find(call.caller.login.project_id, name=name)
    if found is None:
        raise not_found("Stack", name)
    query = f"?{call.request.query_params}" if call.request.query_params else ""
    return Response(status_code=302, headers={"Location": f"{call.stack_url(*found)}{rest}{query}"})


@route(_ANY, "/stacks/arn:{arn:path}", "stacks:lookup")
def by_arn(call: Call) -> Response:
    """An ARN ends in `stacks/NAME/ID`, which the path of one of the stack's parts may follow."""
    if len(parts := call.path["arn"].split("/")) < 3:
        raise not_found("Stack", f"arn:{call.path['arn']}")
    return _redirect(call, parts[2], "".join(f"/{segment(part)}" for part in parts[3:]))


@route(_ANY, "/stacks/{name}", "stacks:lookup")
def by_name(call: Call) -> Response:
    return _redirect(call, call.path["name"])


def _add_part(part: str) -> None:
    @route(
        "GET" if part in ("environment", "files") else "GET POST", f"/stacks/{{name}}/{part}", "stacks:lookup"
    )
    def part_by_name(call: Call) -> Response:
        return _redirect(call, call.path["name"], f"/{part}")


for _part in ("resources", "events", "template", "actions", "environment", "files"):
    _add_part(_part)
