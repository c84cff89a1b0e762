"""OS::Barbican::CertificateContainer"""

from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import SECRET, Container


class CertificateContainer(Container):
    """A certificate with its key and chain."""

    name = "OS::Barbican::CertificateContainer"
    properties = {
        "name": TEXT.described("The container's name, generated if left out."),
        "certificate_ref": SECRET.described("The secret that holds the certificate."),
        "private_key_ref": SECRET.described("The secret that holds the certificate's private key."),
        "private_key_passphrase_ref": SECRET.described("The secret that unlocks the private key."),
        "intermediates_ref": SECRET.described("The secret that holds the rest of the chain."),
    }
    container_type = "certificate"
