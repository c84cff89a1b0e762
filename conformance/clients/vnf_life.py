"""Takes VNFs through their lives by Tacker's API, and asks Nova and Cinder what each step has left."""

import json
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import requests

from conformance.clients.target import Results, Target, expect, in_turn
from conformance.clients.vnf_packages import ASPECT, COUNTS, FLAVOUR, USER_DATA, Package
from lab.client import ApiError, Login
from lab.processes import LabError
from lab.settings import AUTH_URL, PASSWORD

_SECONDS = 400
_STYLES = {"scaling groups": True, "standard user data": False}


def run(address: str, etsi_folder: Path, target: Target) -> Results:
    def life(grouped: bool) -> Results:
        vnf = Vnf(address, target.name, grouped)
        return in_turn(
            {
                "onboard": lambda: vnf.onboard(etsi_folder),
                "instantiate": vnf.instantiate,
                "scale out": lambda: vnf.scale("SCALE_OUT", COUNTS["front"] + 1),
                "heal": vnf.heal,
                "scale in": lambda: vnf.scale("SCALE_IN", COUNTS["front"]),
                "change of package": vnf.change_package,
                "terminate": vnf.terminate,
            }
        )

    with ThreadPoolExecutor() as pool:  # Tacker mostly sleeps between its polls.
        lives = zip(_STYLES, pool.map(life, _STYLES.values()), strict=True)
        return {f"{case}, with {style}": failure for style, found in lives for case, failure in found.items()}


class Vnf:
    def __init__(self, address: str, name: str, grouped: bool) -> None:
        self._address, self._name, self._login = address, name, Login(name)
        self._old, self._new = Package("cirros", "m1.tiny", grouped), Package("fedora", "m1.tiny", grouped)
        self._extra = {} if grouped else USER_DATA
        self._session, self._path = requests.Session(), ""
        self._session.trust_env = False
        self._session.headers.update({"X-Auth-Token": self._login.token, "Accept": "application/json"})

    def onboard(self, etsi_folder: Path) -> None:
        for package in (self._old, self._new):
            path = (
                f"/vnfpkgm/v1/vnf_packages/{self._send('POST', '/vnfpkgm/v1/vnf_packages', {}).json()['id']}"
            )
            self._send("PUT", f"{path}/package_content", package.archive(etsi_folder))
            self._wait(path, lambda shown: shown["onboardingState"] == "ONBOARDED")

    def instantiate(self) -> None:
        made = self._send("POST", "/vnflcm/v2/vnf_instances", {"vnfdId": self._old.vnfd_id}).json()
        self._path = f"/vnflcm/v2/vnf_instances/{made['id']}"
        [network] = self._login.neutron.get(f"/networks?name={self._name}")["networks"]
        address = {"ipAddresses": [{"type": "IPV4", "numDynamicAddresses": 1}]}
        config = {"cpProtocolData": [{"layerProtocol": "IP_OVER_ETHERNET", "ipOverEthernet": address}]}
        ports = [{"cpdId": f"{name}_port", "cpConfig": {name: config}} for name in COUNTS]
        access = dict.fromkeys(("username", "project", "region"), self._name) | {"password": PASSWORD}
        access |= dict.fromkeys(("userDomain", "projectDomain"), "Default")
        cloud = {"vimType": "ETSINFV.OPENSTACK_KEYSTONE.V_3", "interfaceInfo": {"endpoint": AUTH_URL}}
        self._operate(
            "instantiate",
            flavourId=FLAVOUR,
            vimConnectionInfo={"lab": cloud | {"accessInfo": access}},
            extVirtualLinks=[{"id": "lan", "resourceId": network["id"], "extCps": ports}],
        )
        self._check(self._old, COUNTS)

    def scale(self, direction: str, count: int) -> None:
        before = self._members()
        self._operate("scale", type=direction, aspectId=ASPECT, numberOfSteps=1)
        self._check(self._old, COUNTS | {"front": count})
        after = self._members()
        expect("the servers that came or went", len(before.keys() ^ after.keys()), 1)
        if count < COUNTS["front"] + 1:  # Tacker lists the newest first, and has chosen that one.
            chosen = next(id_ for id_, kind in before.items() if kind == "front")
            expect("the server that went", before.keys() - after.keys(), {chosen})

    def heal(self) -> None:
        before, volumes = self._members(), self._volumes()
        sick = [[id_ for id_, kind in before.items() if kind == name][-1] for name in COUNTS]
        # With its volume, since Heat cannot move a root volume to a server's successor.
        self._operate("heal", {"all": True}, vnfcInstanceId=[f"{before[id_]}-{id_}" for id_ in sick])
        self._check(self._old, Counter(before.values()))
        expect("the servers that were replaced", before.keys() - self._members().keys(), set(sick))
        expect("the volumes that stayed", set(self._volumes()) & set(volumes), set())

    def change_package(self) -> None:
        before = self._members()
        rolling = {"upgrade_type": "RollingUpdate", "vdu_params": [{"vdu_id": name} for name in COUNTS]}
        self._operate("change_vnfpkg", rolling, vnfdId=self._new.vnfd_id)
        self._check(self._new, COUNTS)
        stayed = [before[id_] for id_ in before.keys() & self._members().keys()]
        expect("the servers that were rebuilt in place", stayed, ["front"] * COUNTS["front"])

    def terminate(self) -> None:
        paths = [(self._login.nova, f"/servers/{id_}") for id_ in self._members()]
        paths += [(self._login.cinder, f"/volumes/{id_}") for id_ in self._volumes()]
        self._operate("terminate", terminationType="FORCEFUL")
        for api, path in paths:
            try:
                api.get(path)
            except ApiError as error:
                expect(f"the status of {path}", error.status, 404)
            else:
                raise LabError(f"{path} is left")

    def _check(self, package: Package, counts: dict[str, int]) -> None:
        login, members = self._login, self._members()
        expect("the servers", dict(Counter(members.values())), dict(counts))
        [image] = login.glance.get(f"/images?name={package.image}")["images"]
        for id_, kind in members.items():
            server = login.nova.get(f"/servers/{id_}")["server"]
            if kind == "store":
                [volume] = server["os-extended-volumes:volumes_attached"]
                found = login.cinder.get(f"/volumes/{volume['id']}")["volume"]["volume_image_metadata"][
                    "image_id"
                ]
            else:
                found = server["image"]["id"]
            expect(
                f"the status and image of a {kind} server", (server["status"], found), ("ACTIVE", image["id"])
            )

    def _members(self) -> dict[str, str]:
        """The kind of each server, by its id."""
        return {each["id"]: each["vduId"] for each in self._info()["vnfcResourceInfo"]}

    def _volumes(self) -> list[str]:
        return [each["id"] for each in self._info()["virtualStorageResourceInfo"]]

    def _info(self) -> Any:
        return self._send("GET", self._path).json()["instantiatedVnfInfo"]

    def _operate(self, operation: str, additional: dict[str, Any] | None = None, **body: Any) -> None:
        body["additionalParams"] = {**self._extra, **(additional or {})}
        occurrence = self._send("POST", f"{self._path}/{operation}", body).headers["Location"]
        ended = self._wait(
            occurrence.removeprefix(self._address),
            lambda shown: shown["operationState"] not in ("STARTING", "PROCESSING"),
        )
        if ended["operationState"] != "COMPLETED":
            raise LabError(f"{ended['operationState']}: {ended.get('error')}")

    def _wait(self, path: str, has_ended: Callable[[Any], bool]) -> Any:
        deadline = time.monotonic() + (_SECONDS if "vnflcm" in path else _SECONDS / 4)
        while time.monotonic() < deadline:
            time.sleep(2)
            if has_ended(shown := self._send("GET", path).json()):
                return shown
        raise LabError(f"{path} has not come to an end")

    def _send(self, method: str, path: str, body: Any = None) -> requests.Response:
        is_archive = isinstance(body, bytes)
        headers = {
            "Version": "2.0.0",
            "Content-Type": "application/zip" if is_archive else "application/json",
        }
        data = body if is_archive or body is None else json.dumps(body)
        response = self._session.request(
            method, self._address + path, data=data, headers=headers, timeout=120
        )
        if not response.ok:
            raise LabError(f"{method} {path}: {response.status_code} {response.text}")
        return response
