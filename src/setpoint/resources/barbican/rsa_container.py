"""OS::Barbican::RSAContainer"""

from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import SECRET, Container


class RSAContainer(Container):
    """The two halves of a key."""

    name = "OS::Barbican::RSAContainer"
    properties = {
        "name": TEXT,
        "public_key_ref": SECRET,
        "private_key_ref": SECRET,
        "private_key_passphrase_ref": SECRET,
    }
    container_type = "rsa"
