"""The properties of OS::Zun::Container."""

from setpoint.model.schema import AllowedValues, Custom, Property

_MOUNT = {
    "mount_path": Property("string", "Where the container sees the volume.", required=True),
    "volume_id": Property(
        "string", "A volume that exists, and outlives the container.", refers_to="cinder.volume"
    ),
    "volume_size": Property("integer", "The GiB of a new volume, which is deleted with the container."),
}
_NETWORK = {
    "network": Property("string", "The network on which Zun makes a port.", refers_to="neutron.network"),
    "fixed_ip": Property("string", "That port's address.", constraints=[Custom("ip_addr")]),
    "port": Property("string", "A port that exists, in place of a new one.", refers_to="neutron.port"),
}
PROPERTIES = {
    "name": Property("string", "The container's name, generated if left out.", updatable=True),
    "image": Property("string", "The image to run, such as `nginx:1.27`.", required=True),
    "image_driver": Property(
        "string",
        "Whether the image is in a registry or in Glance.",
        constraints=[AllowedValues(["docker", "glance"])],
    ),
    "image_pull_policy": Property(
        "string",
        "When the host fetches the image. By default only administrators may set this.",
        constraints=[AllowedValues(["ifnotpresent", "always", "never"])],
    ),
    "command": Property("string", "What to run in place of the image's command, split as a shell would."),
    "workdir": Property("string", "The folder in which the command starts."),
    "environment": Property("map", "The command's environment variables."),
    "labels": Property("map", "Keys and values that describe the container."),
    "hostname": Property("string", "The host name inside the container."),
    "cpu": Property("number", "How many CPUs it may use, which can be a fraction.", updatable=True),
    "memory": Property("integer", "How many MiB of memory it may use.", updatable=True),
    "restart_policy": Property(
        "string",
        "When to start it again: `no`, `always`, `unless-stopped`, `on-failure` or `on-failure:TIMES`.",
    ),
    "interactive": Property("boolean", "Keeps its standard input open."),
    "tty": Property("boolean", "Gives it a terminal."),
    "hints": Property("map", "Hints for Zun's choice of a host."),
    "security_groups": Property(
        "list", "The groups of the ports that Zun makes.", default=[], refers_to="neutron.security_group"
    ),
    "mounts": Property("list", "Its volumes.", items=Property("map", properties=_MOUNT)),
    "networks": Property(
        "list",
        "Its ports, at most one on each network. Without any, Zun chooses a network.",
        updatable=True,
        items=Property("map", properties=_NETWORK),
    ),
}
