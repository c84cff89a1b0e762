"""Trunks, which carry further ports over one."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import NAMED, REQUIRED, Collection, Field, many, route
from setpoint.sandbox.neutron.ports import PORTS

SUB_PORT = {
    "port_id": checks.identifier,
    "segmentation_type": checks.one_of("vlan"),
    "segmentation_id": checks.integer(1, 4094),
}
SUB_PORTS = many(checks.record(SUB_PORT, SUB_PORT))


class Trunks(Collection):
    key, path, title = "trunk", "/trunks", "Trunk"
    fields = NAMED | {
        "admin_state_up": Field(checks.boolean, True),
        "port_id": Field(checks.identifier, REQUIRED, update=False),
        "sub_ports": Field(SUB_PORTS, [], update=False),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.trunks

    def prepare(self, call: Call, row: Row) -> None:
        _free_port(call, row["port_id"])
        row |= {"status": "DOWN", "sub_ports": _joined(call, row | {"sub_ports": []}, row["sub_ports"])}

    def release(self, call: Call, row: Row) -> None:
        _enabled(row)


def _enabled(trunk: Row) -> Row:
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {trunk['id']} is currently disabled.", "TrunkDisabled")
    return trunk


def _free_port(call: Call, port_id: str) -> Row:
    port = PORTS.get(call, port_id)
    if trunk := call.cloud.trunks.first("member", port_id):
        kind = "ParentPortInUse" if trunk["port_id"] == port_id else "TrunkPortInUse"
        raise Refusal(409, f"Port {port_id} is in use by a trunk.", kind)
    return port


def _joined(call: Call, trunk: Row, new: list[Row]) -> list[Row]:
    result = list(trunk["sub_ports"])
    for entry in new:
        port = _free_port(call, entry["port_id"])
        if port["id"] == trunk["port_id"]:
            raise Refusal(409, f"Port {port['id']} is the parent of the trunk.", "ParentPortInUse")
        if port["device_id"]:
            raise Refusal(409, f"Port {port['id']} has an attached device {port['device_id']}.", "PortInUse")
        if any(each[name] == entry[name] for each in result for name in ("port_id", "segmentation_id")):
            message = f"segmentation_id {entry['segmentation_id']} already in use on trunk {trunk['id']}."
            raise Refusal(409, message, "DuplicateSubPort")
        result.append(entry)
    return result


def _given(call: Call, check: checks.Check) -> list[Row]:
    body = checks.checked("body", call.body, checks.record({"sub_ports": check}, ["sub_ports"]))
    return list(body["sub_ports"])


@route("PUT", "/trunks/{}/add_subports")
def add_sub_ports(call: Call, id: str) -> Row:
    trunk = _enabled(TRUNKS.get_own(call, id, "update"))
    joined = _joined(call, trunk, _given(call, SUB_PORTS))
    return TRUNKS.view(call, TRUNKS.touch(call.cloud, trunk, sub_ports=joined))


@route("PUT", "/trunks/{}/remove_subports")
def remove_sub_ports(call: Call, id: str) -> Row:
    trunk = _enabled(TRUNKS.get_own(call, id, "update"))
    left = {entry["port_id"]: entry for entry in trunk["sub_ports"]}
    for entry in _given(call, many(checks.record(SUB_PORT, ["port_id"]))):
        if left.pop(entry["port_id"], None) is None:
            raise Refusal(
                404, f"SubPort {entry['port_id']} on trunk {id} could not be found.", "SubPortNotFound"
            )
    return TRUNKS.view(call, TRUNKS.touch(call.cloud, trunk, sub_ports=list(left.values())))


TRUNKS = Trunks()
