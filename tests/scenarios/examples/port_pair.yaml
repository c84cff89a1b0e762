resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  function:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: one}}, {port: {get_resource: two}}]}
  subject:
    type: OS::Neutron::PortPair
    depends_on: function
    properties: {description: one, ingress: {get_resource: one}, egress: {get_resource: two}}
update: {description: two}
replace: {service_function_parameters: {correlation: mpls, weight: 2}}
drift: {service: network, method: put, path: "/sfc/port_pairs/{subject}", body: {port_pair: {description: other}}}
remove: {service: network, method: delete, path: "/sfc/port_pairs/{subject}"}
counts: {port_pair: [network, /sfc/port_pairs, port_pairs]}
