"""OS::Barbican::RSAContainer"""

from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import SECRET, Container


class RSAContainer(Container):
    """The two halves of a key."""

    name = "OS::Barbican::RSAContainer"
    properties = {
        "name": TEXT.described("The container's name, generated if left out."),
        "public_key_ref": SECRET.described("The secret that holds the public half."),
        "private_key_ref": SECRET.described("The secret that holds the private half."),
        "private_key_passphrase_ref": SECRET.described("The secret that unlocks the private half."),
    }
    container_type = "rsa"
