"""OS::Neutron::TaaS types, which mirror the traffic of ports."""
