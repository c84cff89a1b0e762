"""User data for images that boot with Ignition instead of cloud-init."""

import json
from urllib.parse import quote

from setpoint.model.steps import Failed
from setpoint.model.values import Json

_FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


def with_metadata(text: str, metadata: Json) -> str | None:
    """The config, with the files that os-collect-config starts from. None if it is not Ignition's."""
    try:
        config = json.loads(text)
        version = str(config["ignition"]["version"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    storage = config.setdefault("storage", {})
    if not isinstance(storage, dict) or not isinstance(storage.setdefault("files", []), list):
        raise Failed("In the Ignition config, storage must be a map, and its files a list")
    file = {"mode": 0o640, "contents": {"source": f"data:,{quote(json.dumps(metadata))}"}}
    file |= {"filesystem": "root"} if version.startswith("2.") else {}
    storage["files"] += [file | {"path": f"{folder}/cfn-init-data"} for folder in _FOLDERS]
    return json.dumps(config)
