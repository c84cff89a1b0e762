"""OS::Barbican::CertificateContainer"""

from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import SECRET, Container


class CertificateContainer(Container):
    """A certificate with its key and chain."""

    name = "OS::Barbican::CertificateContainer"
    properties = {
        "name": TEXT,
        "certificate_ref": SECRET,
        "private_key_ref": SECRET,
        "private_key_passphrase_ref": SECRET,
        "intermediates_ref": SECRET,
    }
    container_type = "certificate"
