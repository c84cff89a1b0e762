"""Swift: accounts, containers and objects, with temporary URLs and the legacy kind of versioning."""

from urllib.parse import unquote

from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes, Service
from setpoint.sandbox.swift import access, containers, objects
from setpoint.sandbox.swift.base import Place

_HANDLERS = {
    1: {"GET": containers.show_account, "HEAD": containers.show_account, "POST": containers.label_account},
    2: {
        "GET": containers.show,
        "HEAD": containers.show,
        "PUT": containers.create,
        "POST": containers.label,
        "DELETE": containers.delete,
    },
    3: {"GET": objects.show, "HEAD": objects.show, "PUT": objects.create, "DELETE": objects.delete},
}


class _Paths(Routes):
    """An object's name may have slashes, and a request needs no token."""

    def dispatch(self, call: Call) -> Reply:
        names = unquote(call.path).removeprefix("/").split("/", 2)
        if not names[0]:
            raise Refusal(412, "Bad URL")
        if not names[-1]:
            names.pop()
        access.check(call, place := Place(*names))
        if (handler := _HANDLERS[len(names)].get(call.method)) is None:
            raise Refusal(405, "The method is not allowed for this resource.")
        return handler(call, place)


SERVICE = Service(
    "object-store",
    "/v1",
    {"object-store": ("swift", "/v1/AUTH_{project_id}")},
    _Paths(),
    lambda root: Reply(412, b"Bad URL"),
    lambda refusal: refusal.message.encode(),
)
