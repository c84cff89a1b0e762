heat_template_version: wallaby
description: A network that other stacks share.

resources:
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.30.0.0/24}

outputs:
  subnet_id: {value: {get_resource: subnet}}
