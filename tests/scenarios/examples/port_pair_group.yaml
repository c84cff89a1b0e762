resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  function:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: one}}, {port: {get_resource: two}}]}
  first: {type: OS::Neutron::PortPair, depends_on: function, properties: {ingress: {get_resource: one}, egress: {get_resource: one}}}
  second: {type: OS::Neutron::PortPair, depends_on: function, properties: {ingress: {get_resource: two}, egress: {get_resource: two}}}
  subject: {type: OS::Neutron::PortPairGroup, properties: {description: one, port_pairs: [{get_resource: first}]}}
update: {port_pairs: [{get_resource: first}, {get_resource: second}]}
drift: {service: network, method: put, path: "/sfc/port_pair_groups/{subject}", body: {port_pair_group: {description: other}}}
remove: {service: network, method: delete, path: "/sfc/port_pair_groups/{subject}"}
counts: {port_pair_group: [network, /sfc/port_pair_groups, port_pair_groups]}
