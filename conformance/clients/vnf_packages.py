"""VNF packages for Tacker, in the two styles that its OpenStack driver knows.

The VNF has two kinds of server: `front` runs from an image and scales, and `store` boots from a volume.
"""

import io
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

FLAVOUR, ASPECT = "simple", "front_size"
COUNTS = {"front": 2, "store": 1}
USER_DATA = {"lcm-operation-user-data": "./UserData/plain.py", "lcm-operation-user-data-class": "Plain"}
_ETSI_TYPES = ("etsi_nfv_sol001_common_types.yaml", "etsi_nfv_sol001_vnfd_types.yaml")
_VNF = "example.nodes.Shop"
_PLAIN = """\
from tacker.sol_refactored.infra_drivers.openstack.userdata_standard import StandardUserData


class Plain(StandardUserData):
    pass
"""


@dataclass(frozen=True)
class Package:
    image: str
    flavor: str
    grouped: bool
    """Whether its servers are in scaling groups. If not, Tacker's `StandardUserData` writes each one out."""
    vnfd_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def archive(self, etsi_folder: Path) -> bytes:
        """The package as a CSAR, with ETSI's type definitions from this folder."""
        hot = f"BaseHOT/{FLAVOUR}"
        documents = {
            "Definitions/top.yaml": self._top(),
            "Definitions/types.yaml": self._types(),
            "Definitions/flavour.yaml": self._flavour(),
            f"{hot}/main.yaml": self._main(),
            **{f"{hot}/nested/{name}.yaml": _member(name) for name in COUNTS},
        }
        meta = "TOSCA-Meta-File-Version: 1.0\nCSAR-Version: 1.1\nCreated-by: Setpoint\n"
        files = {
            "TOSCA-Metadata/TOSCA.meta": f"{meta}Entry-Definitions: Definitions/top.yaml\n",
            "UserData/plain.py": _PLAIN,
            **{name: yaml.safe_dump(each, sort_keys=False) for name, each in documents.items()},
            **{f"Definitions/{name}": (etsi_folder / name).read_text() for name in _ETSI_TYPES},
        }
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return content.getvalue()

    def _identity(self) -> dict[str, Any]:
        names = {"descriptor_id": self.vnfd_id, "provider": "Example", "product_name": "Shop"}
        return names | {"software_version": "1.0", "descriptor_version": "1.0", "vnfm_info": ["Tacker"]}

    def _types(self) -> dict[str, Any]:
        defaults = self._identity() | {"flavour_id": FLAVOUR, "flavour_description": "The only one"}
        properties = {
            name: {"default": value}
            | (
                {"type": "string"}
                if isinstance(value, str)
                else {"type": "list", "entry_schema": {"type": "string"}}
            )
            for name, value in defaults.items()
        }
        return _tosca(node_types={_VNF: {"derived_from": "tosca.nodes.nfv.VNF", "properties": properties}})

    def _top(self) -> dict[str, Any]:
        vnf = {
            "type": _VNF,
            "properties": self._identity() | {"flavour_id": {"get_input": "selected_flavour"}},
        }
        topology = {"inputs": {"selected_flavour": {"type": "string"}}, "node_templates": {"VNF": vnf}}
        return _tosca("types.yaml", "flavour.yaml", topology_template=topology)

    def _flavour(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            name: {"type": "string"} for name in (*self._identity(), "flavour_id", "flavour_description")
        }
        inputs["vnfm_info"] = {"type": "list", "entry_schema": {"type": "string"}}
        image: dict[str, Any] = {"name": self.image, "version": "1"}
        image |= {"container_format": "bare", "disk_format": "qcow2"}
        image |= {"checksum": {"algorithm": "sha-256", "hash": "0" * 64}, "min_disk": "0 GB", "size": "1 GB"}
        disk = {"virtual_block_storage_data": {"size_of_storage": "1 GB"}, "sw_image_data": dict(image)}
        nodes = {
            "VNF": {"type": _VNF, "properties": {"flavour_description": "The only one"}},
            "front": self._vdu("front", sw_image_data=image),
            "store": self._vdu("store") | {"requirements": [{"virtual_storage": "disk"}]},
            "disk": {"type": "tosca.nodes.nfv.Vdu.VirtualBlockStorage", "properties": disk},
        }
        for name in COUNTS:
            port = {"type": "tosca.nodes.nfv.VduCp", "properties": {"layer_protocols": ["ipv4"]}}
            nodes[f"{name}_port"] = port | {"requirements": [{"virtual_binding": name}]}
        mapping = {"node_type": _VNF, "properties": {"flavour_id": FLAVOUR}}
        topology = {"inputs": inputs, "substitution_mappings": mapping, "node_templates": nodes}
        return _tosca("types.yaml", topology_template=topology | {"policies": _policies()})

    def _vdu(self, name: str, **properties: Any) -> dict[str, Any]:
        flavor = {
            "requested_additional_capability_name": self.flavor,
            "support_mandatory": True,
            "target_performance_parameters": {"entry_schema": "none"},
        }
        compute = {
            "requested_additional_capabilities": {"properties": flavor},
            "virtual_memory": {"virtual_mem_size": "512 MB"},
            "virtual_cpu": {"num_virtual_cpu": 1},
        }
        profile = {"min_number_of_instances": 1, "max_number_of_instances": 3}
        return {
            "type": "tosca.nodes.nfv.Vdu.Compute",
            "properties": {"name": name, "description": name, "vdu_profile": profile, **properties},
            "capabilities": {"virtual_compute": {"properties": compute}},
        }

    def _main(self) -> dict[str, Any]:
        resources: dict[str, Any] = {}
        for name in COUNTS:
            properties = {
                "flavor": _given("VDU", name, "computeFlavourId"),
                f"image-{_imaged(name)}": _given("VDU", _imaged(name), "vcImageId"),
                "network": _given("CP", f"{name}_port", "network"),
            }
            member = {"type": f"{name}.yaml", "properties": properties}
            sizes = {
                "min_size": 1,
                "max_size": 3,
                "desired_capacity": _given("VDU", name, "desired_capacity"),
            }
            group = {"type": "OS::Heat::AutoScalingGroup", "properties": sizes | {"resource": member}}
            resources |= {f"{name}_group": group} if self.grouped else {name: member}
        return _hot({"nfv": {"type": "json"}}, resources)


def _member(name: str) -> dict[str, Any]:
    image, port = f"image-{_imaged(name)}", f"{name}_port"
    server = {"flavor": {"get_param": "flavor"}, "name": name, "networks": [{"port": {"get_resource": port}}]}
    resources = {port: {"type": "OS::Neutron::Port", "properties": {"network": {"get_param": "network"}}}}
    if _imaged(name) == name:
        server["image"] = {"get_param": image}
    else:
        server["block_device_mapping_v2"] = [{"volume_id": {"get_resource": "disk"}}]
        resources["disk"] = {
            "type": "OS::Cinder::Volume",
            "properties": {"size": 1, "image": {"get_param": image}},
        }
    resources[name] = {"type": "OS::Nova::Server", "properties": server}
    return _hot({each: {"type": "string"} for each in ("flavor", image, "network")}, resources)


def _imaged(name: str) -> str:
    """The node that has the image of this kind of server."""
    return "disk" if name == "store" else name


def _policies() -> list[dict[str, Any]]:
    def policy(name: str, kind: str, *targets: str, **properties: Any) -> dict[str, Any]:
        aimed = {"targets": list(targets)} if targets else {}
        return {name: {"type": f"tosca.policies.nfv.{kind}", "properties": properties, **aimed}}

    aspect = {"name": ASPECT, "description": ASPECT, "max_scale_level": 1, "step_deltas": ["one"]}
    level = {"description": "The least", "scale_info": {ASPECT: {"scale_level": 0}}}
    policies = [
        policy("aspects", "ScalingAspects", aspects={ASPECT: aspect}),
        policy(
            "step",
            "VduScalingAspectDeltas",
            "front",
            aspect=ASPECT,
            deltas={"one": {"number_of_instances": 1}},
        ),
        policy("levels", "InstantiationLevels", levels={"least": level}, default_level="least"),
    ]
    for name, count in COUNTS.items():
        policies += [
            policy(f"{name}_first", "VduInitialDelta", name, initial_delta={"number_of_instances": count}),
            policy(
                f"{name}_levels",
                "VduInstantiationLevels",
                name,
                levels={"least": {"number_of_instances": count}},
            ),
        ]
    return policies


def _tosca(*imports: str, **sections: Any) -> dict[str, Any]:
    return {
        "tosca_definitions_version": "tosca_simple_yaml_1_2",
        "imports": [*_ETSI_TYPES, *imports],
        **sections,
    }


def _hot(parameters: dict[str, Any], resources: dict[str, Any]) -> dict[str, Any]:
    return {"heat_template_version": "2013-05-23", "parameters": parameters, "resources": resources}


def _given(*path: str) -> dict[str, Any]:
    return {"get_param": ["nfv", *path]}
