"""How a server is shown, by microversion and to whom."""

import hashlib
from functools import cache

from setpoint.sandbox.core.api import Call, links
from setpoint.sandbox.core.clock import stamp
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import wiring
from setpoint.sandbox.nova.base import since


class Viewer:
    """Serves one request, and reads each network and security group once."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._network_name = cache(lambda id: call.cloud.networks[id]["name"])
        self._group_name = cache(lambda id: call.cloud.security_groups[id]["name"])

    def brief(self, server: Row) -> Row:
        return {
            "id": server["id"],
            "name": server["name"],
            "links": links(self._call, f"/servers/{server['id']}"),
        }

    def detailed(self, server: Row) -> Row:
        call, ports = self._call, wiring.ports(self._call.cloud, server)
        call.notice(server)
        image, status = server["image_id"], server["status"]
        shown = self.brief(server) | {
            "status": status,
            "tenant_id": server["project_id"],
            "user_id": server["user_id"],
            "metadata": server["metadata"],
            "hostId": _host_id(server),
            "image": {"id": image, "links": links(call, f"/images/{image}")[1:]} if image else "",
            "flavor": self._flavor(server["flavor"]),
            "created": server["created"],
            "updated": stamp(server["_changed"]),
            "addresses": self._addresses(ports),
            "accessIPv4": server["accessIPv4"],
            "accessIPv6": server["accessIPv6"],
            "key_name": server["key_name"],
            "config_drive": "True" if server["config_drive"] else "",
            "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
            "OS-EXT-AZ:availability_zone": server["zone"] or "",
            "OS-EXT-STS:vm_state": server["vm_state"],
            "OS-EXT-STS:task_state": server["task_state"],
            "OS-EXT-STS:power_state": server["power_state"],
            "OS-SRV-USG:launched_at": server["launched_at"],
            "OS-SRV-USG:terminated_at": server["terminated_at"],
            "os-extended-volumes:volumes_attached": [
                {"id": link["volume_id"]}
                | since(call, 3, {"delete_on_termination": link["delete_on_termination"]})
                for link in call.cloud.attachments.find("server_id", server["id"])
            ],
        }
        if groups := [{"name": self._group_name(id)} for port in ports for id in port["security_groups"]]:
            shown["security_groups"] = groups
        if status in ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE", "MIGRATING"):
            shown["progress"] = 0
        if status in ("ERROR", "DELETED") and server["fault"]:
            shown["fault"] = server["fault"]
        return shown | self._by_version(server) | (self._for_admins(server) if call.admin else {})

    def single(self, server: Row) -> Row:
        group = self._call.cloud.server_groups.get(server["group_id"])
        groups = since(self._call, 71, {"server_groups": [group["id"]] if group else []})
        return {"server": self.detailed(server) | groups}

    def _by_version(self, server: Row) -> Row:
        additions = (
            (9, "locked", bool(server["locked_by"])),
            (19, "description", server["description"]),
            (26, "tags", server["tags"]),
            (63, "trusted_image_certificates", None),
            (73, "locked_reason", server["locked_reason"]),
            (90, "OS-EXT-SRV-ATTR:hostname", server["hostname"]),
            (96, "pinned_availability_zone", server["pinned_zone"]),
        )
        return {name: value for version, name, value in additions if self._call.version >= version}

    def _for_admins(self, server: Row) -> Row:
        fields = {
            "host": server["host"],
            "hypervisor_hostname": server["host"],
            "instance_name": f"instance-{server['_seq']:08x}",
        }
        more = {
            name: server[name] for name in ("hostname", "reservation_id", "user_data", "root_device_name")
        }
        more |= {"launch_index": 0, "kernel_id": "", "ramdisk_id": ""}
        fields |= since(self._call, 3, more)
        status = since(self._call, 16, {"host_status": "UP" if server["host"] else ""})
        return {f"OS-EXT-SRV-ATTR:{name}": value for name, value in fields.items()} | status

    def _flavor(self, flavor: Row) -> Row:
        if self._call.version < 47:
            return {"id": flavor["id"], "links": links(self._call, f"/flavors/{flavor['id']}")[1:]}
        sizes = ("vcpus", "ram", "disk", "ephemeral", "swap", "extra_specs")
        return {name: flavor[name] for name in sizes} | {"original_name": flavor["name"]}

    def _addresses(self, ports: list[Row]) -> dict[str, list[Row]]:
        result: dict[str, list[Row]] = {}
        for port in ports:
            floating = self._call.cloud.floating_ips.find("port_id", port["id"])
            for fixed in (held["ip_address"] for held in port["fixed_ips"]):
                public = [ip["floating_ip_address"] for ip in floating if ip["fixed_ip_address"] == fixed]
                result.setdefault(self._network_name(port["network_id"]), []).extend(
                    {
                        "version": 6 if ":" in address else 4,
                        "addr": address,
                        "OS-EXT-IPS:type": "fixed" if address == fixed else "floating",
                        "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
                    }
                    for address in (fixed, *public)
                )
        return result


def _host_id(server: Row) -> str:
    """Lets a project see which of its servers share a host, without naming it."""
    if not server["host"]:
        return ""
    return hashlib.sha224(f"{server['project_id']}{server['host']}".encode()).hexdigest()
