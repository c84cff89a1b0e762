"""OS::Heat::CloudConfig."""

import json

from setpoint.model.schema import Property
from setpoint.model.steps import Context
from setpoint.resources.heat.config import Config


class CloudConfig(Config):
    """Settings for cloud-init, written out as a `#cloud-config` document."""

    name = "OS::Heat::CloudConfig"
    properties = {"cloud_config": Property("map", "The settings for cloud-init, as a map.")}

    async def render(self, context: Context) -> str:
        import yaml

        # The round trip makes every key text, so that keys can be sorted, and leaves nothing to alias.
        settings = json.loads(json.dumps(context.properties["cloud_config"]))
        return "#cloud-config\n" + yaml.dump(settings, Dumper=yaml.CSafeDumper)
