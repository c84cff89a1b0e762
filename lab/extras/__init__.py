"""The optional parts of the lab, by name."""

from lab.extras.aodh import Aodh
from lab.extras.barbican import Barbican
from lab.extras.blazar import Blazar
from lab.extras.designate import Designate
from lab.extras.fleet import Fleet
from lab.extras.gateway import Gateway
from lab.extras.heat import Heat
from lab.extras.ironic import Ironic
from lab.extras.magnum import Magnum
from lab.extras.manila import Manila
from lab.extras.metering import Metering
from lab.extras.mistral import Mistral
from lab.extras.neutron_add_ons import L2Gateway, ServiceChaining, TapAsAService, VPNaaS
from lab.extras.octavia import Octavia
from lab.extras.swift import Swift
from lab.extras.trove import Trove
from lab.extras.zaqar import Zaqar
from lab.extras.zun import Zun

EXTRAS = {
    each.name: each()
    for each in (
        Heat,
        Metering,
        L2Gateway,
        ServiceChaining,
        TapAsAService,
        VPNaaS,
        Aodh,
        Barbican,
        Designate,
        Octavia,
        Swift,
        Zaqar,
        Mistral,
        Magnum,
        Trove,
        Zun,
        Manila,
        Blazar,
        Ironic,
        Fleet,
        Gateway,
    )
}
